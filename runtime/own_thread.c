#include "runtime/own_thread.h"

#include "common/basics.h"

#include <link.h>
#include <pthread.h>

enum {
	/* Far more than we use: the functions that we call may be the program's, or a sanitizer's. */
	ROOM_BYTES = 256 << 10
};

static size_t stack_bytes TOUCHED_AT_LOAD;

static AT_LOAD int add_thread_storage(struct dl_phdr_info *object, size_t size, void *total)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total += object->dlpi_phdr[i].p_memsz + 2 * object->dlpi_phdr[i].p_align;
	return 0;
}

AT_LOAD void own_thread_prepare(void)
{
	size_t total = ROOM_BYTES;

	if (stack_bytes)
		return;
	dl_iterate_phdr(add_thread_storage, &total);
	stack_bytes = total;
}

int own_thread_start(void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	/* Another library's constructor may call us before ours has run. */
	own_thread_prepare();
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_bytes);
	error = pthread_create(&thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	/* The C library can be tuned to set aside more for libraries that are yet to be opened. */
	return -(error == EINVAL ? pthread_create(&thread, NULL, run, context) : error);
}

static void *outlive(void *thread)
{
	pthread_detach(pthread_self());
	pthread_join((pthread_t)thread, NULL);
	return NULL;
}

void *own_thread_leave(bool may_be_last)
{
	pthread_t heir;

	if (!may_be_last || pthread_create(&heir, NULL, outlive, (void *)pthread_self()))
		pthread_detach(pthread_self());
	return NULL;
}

#include "standin/open_ranges.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* list_lock comes before a thread's lock. Both are recursive, because a visitor may push and pop. */
#define UNLOCKED ((pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP)

struct thread {
	struct thread *next;
	pthread_mutex_t lock;
	uint32_t tid;
	int depth;
	char *messages; /* one after another, each with its terminator */
	size_t used;
	size_t capacity;
};

/* NOLINTNEXTLINE: pthread_atfork() needs it, and we link without the start files that would define it. */
__attribute__((visibility("hidden"))) void *__dso_handle = &__dso_handle;

static pthread_mutex_t list_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct thread *threads;
static pthread_key_t exit_key;
static __thread struct thread *own;

static struct thread **place_of(uint32_t tid)
{
	struct thread **link = &threads;

	while (*link && (*link)->tid < tid)
		link = &(*link)->next;
	return link;
}

static void leave(void *state)
{
	struct thread *thread = state;

	if (thread->depth)
		return;
	pthread_mutex_lock(&list_lock);
	*place_of(thread->tid) = thread->next;
	pthread_mutex_unlock(&list_lock);
	free(thread->messages);
	free(thread);
	own = NULL;
}

static void forget_other_threads(void)
{
	list_lock = UNLOCKED;
	threads = own;
	if (!own)
		return;
	own->next = NULL;
	own->lock = UNLOCKED;
	own->tid = (uint32_t)syscall(SYS_gettid);
}

__attribute__((constructor)) static void watch_threads(void)
{
	pthread_key_create(&exit_key, leave);
	pthread_atfork(NULL, NULL, forget_other_threads);
}

static int join(void)
{
	struct thread **link;

	if (!(own = malloc(sizeof(*own))))
		return -ENOMEM;
	pthread_mutex_lock(&list_lock);
	link = place_of((uint32_t)syscall(SYS_gettid));
	*own = (struct thread){.next = *link, .lock = UNLOCKED, .tid = (uint32_t)syscall(SYS_gettid)};
	*link = own;
	pthread_mutex_unlock(&list_lock);
	pthread_setspecific(exit_key, own);
	return 0;
}

static int append(struct thread *thread, const char *message)
{
	size_t size = strlen(message) + 1;

	if (thread->used + size > thread->capacity) {
		size_t capacity = 2 * (thread->used + size);
		char *larger = realloc(thread->messages, capacity);

		if (!larger)
			return -ENOMEM;
		thread->messages = larger;
		thread->capacity = capacity;
	}
	memcpy(thread->messages + thread->used, message, size);
	thread->used += size;
	return 0;
}

static size_t start_of_message(const struct thread *thread, size_t end)
{
	const char *before = memrchr(thread->messages, 0, end - 1);

	return before ? (size_t)(before + 1 - thread->messages) : 0;
}

int open_ranges_push(const char *message)
{
	int level;

	if (!own && join())
		return -1;
	pthread_mutex_lock(&own->lock);
	level = append(own, message ? message : "") ? -1 : own->depth++;
	pthread_mutex_unlock(&own->lock);
	return level;
}

int open_ranges_pop(void)
{
	if (!own || !own->depth)
		return -1;
	pthread_mutex_lock(&own->lock);
	own->used = start_of_message(own, own->used);
	own->depth--;
	pthread_mutex_unlock(&own->lock);
	return own->depth;
}

void open_ranges_visit(roctx_range_visitor visit, void *argument)
{
	pthread_mutex_lock(&list_lock);
	for (struct thread *thread = threads; thread; thread = thread->next) {
		pthread_mutex_lock(&thread->lock);
		for (size_t at = thread->used; at;) {
			at = start_of_message(thread, at);
			visit(&(struct roctx_range_data){thread->messages + at, thread->tid}, argument);
		}
		pthread_mutex_unlock(&thread->lock);
	}
	pthread_mutex_unlock(&list_lock);
}

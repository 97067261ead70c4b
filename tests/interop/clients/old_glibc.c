/* Reaches ROCTX by link and by handle, on a thread and in a child. Prints the version of the C library. */
#include "roctx.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *by_handle(void *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((__typeof__(roctxRangePushA) *)dlsym(library, "roctxRangePushA"))("by handle");
	((__typeof__(roctxRangePop) *)dlsym(library, "roctxRangePop"))();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;

	roctxRangePushA("linked");
	roctxRangePop();
	if (!fork()) {
		roctxRangePushA("child");
		roctxRangePop();
		return pthread_create(&thread, NULL, by_handle, argv[argc - 1]) || pthread_join(thread, NULL);
	}
	by_handle(argv[argc - 1]);
	puts(gnu_get_libc_version());
	return wait(&status) < 0 || status || dlsym(RTLD_NEXT, "puts") != (void *)puts;
}

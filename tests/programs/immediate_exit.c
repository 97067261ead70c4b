/* immediate_exit HOW: a traced parent waits for a traced worker that ends that way, and prints its status. */
#include "roctx.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t ready;

static void leave(int signal)
{
	_exit(signal - SIGTERM);
}

static void *stay_in_range(void *unused)
{
	roctxRangePushA("heartbeat");
	pthread_barrier_wait(&ready);
	pause();
	return unused;
}

static void start_thread_in_range(void)
{
	pthread_t thread;

	pthread_barrier_init(&ready, NULL, 2);
	pthread_create(&thread, NULL, stay_in_range, NULL);
	pthread_barrier_wait(&ready);
}

static void work(const char *how)
{
	roctxRangePushA("job");
	roctxRangePop();
	if (!strcmp(how, "_Exit"))
		_Exit(256);
	if (!strcmp(how, "failure"))
		_exit(3);
	if (!strcmp(how, "thread"))
		start_thread_in_range();
	if (!strcmp(how, "paused"))
		roctxRangePushA("serve"), roctxProfilerPause(0);
	if (!strcmp(how, "handler"))
		signal(SIGTERM, leave), raise(SIGTERM);
	if (!strcmp(how, "vfork") && !vfork()) /* NOLINT: it is what is tested */
		_exit(0);
	if (!strcmp(how, "fork") && !fork())
		_exit(0);
	wait(NULL);
	if (!strcmp(how, "busy"))
		roctxRangePushA("serve");
	if (strstr(how, "fork") || !strcmp(how, "busy"))
		raise(SIGKILL);
	_exit(0);
}

int main(int argc, char **argv)
{
	int status;

	roctxRangePushA("step");
	if (!fork())
		work(argv[argc - 1]);
	wait(&status);
	roctxRangePop();
	printf("%d\n", status);
	return 0;
}

/*
 * held_up LABEL HOW: the first thread to reach the test point LABEL is held there until a second one waits
 * for it. Then, by HOW, it stops the process, stays ready to run for over a second, or blocks until the
 * second thread is done. With `term`, it is the only thread, and blocks after sending the process SIGTERM.
 */
#include "roctx.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	PAIRS = 5000
};

static const char *wanted = "";
static const char *how;
static atomic_bool was_reached;
static __thread bool is_second;
static sem_t reached;
static sem_t awaited;
static sem_t done;

static double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

void at_test_point(const char *label)
{
	if (is_second && !strcmp(label, "wait"))
		sem_post(&awaited);
	if (strcmp(label, wanted) != 0 || atomic_exchange(&was_reached, true))
		return;
	if (!strcmp(how, "term"))
		kill(getpid(), SIGTERM);
	sem_post(&reached);
	await(&awaited);
	if (!strcmp(how, "stop")) {
		kill(getpid(), SIGSTOP);
		/* So that the second thread is the first to go on. */
		usleep(100000);
	} else if (!strcmp(how, "crowd")) {
		for (double end = now_seconds() + 1.3; now_seconds() < end;)
			sched_yield();
	} else {
		await(&done);
	}
}

static void record(const char *name)
{
	for (int i = 0; i < PAIRS; i++) {
		roctxRangePushA(name);
		roctxRangePop();
	}
}

static void *follow(void *unused)
{
	is_second = true;
	await(&reached);
	record("second");
	sem_post(&done);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t second = 0;

	sem_init(&reached, 0, 0);
	sem_init(&awaited, 0, 0);
	sem_init(&done, 0, 0);
	how = argv[argc - 1];
	wanted = argv[1];
	if (strcmp(how, "term") != 0 && pthread_create(&second, NULL, follow, NULL))
		return 1;
	record("first");
	return !strcmp(how, "term") || pthread_join(second, NULL);
}

/*
 * Three threads that take turns at the ROCTX calls that stdin spells out, each as THREAD VERB ARGUMENT.
 *
 *	start NAME | stop N (the Nth start, from 0) | mark NAME | push NAME | pop -
 *	pause THREAD|all | resume THREAD|all
 *	replace -	the thread ends and a new one takes its place
 *	reborn -	the same, and the new one has the same tid; this needs a pid namespace of our own
 *	sleep MILLISECONDS
 */
#include "roctx.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct member {
	pthread_t thread;
	sem_t turn;
	long tid;
} crew[3];
static sem_t done;
static char verb[16];
static char argument[1024];
static uint64_t ids[1 << 14];
static size_t id_count;

static int is(const char *name)
{
	return !strcmp(verb, name);
}

static void act(void)
{
	long number = strtol(argument, NULL, 10);

	if (is("start"))
		ids[id_count++] = roctxRangeStartA(argument);
	else if (is("stop"))
		roctxRangeStop(ids[number]);
	else if (is("mark"))
		roctxMarkA(argument);
	else if (is("push"))
		roctxRangePushA(argument);
	else if (is("pop"))
		roctxRangePop();
	else if (is("sleep"))
		usleep((useconds_t)number * 1000);
	else
		(is("pause") ? roctxProfilerPause
			     : roctxProfilerResume)(strcmp(argument, "all") ? (uint64_t)crew[number].tid : 0);
}

static void *serve(void *member)
{
	struct member *self = member;

	self->tid = syscall(SYS_gettid);
	while (!sem_post(&done) && !sem_wait(&self->turn) && !is("replace") && !is("reborn"))
		act();
	return NULL;
}

static void hire(struct member *member)
{
	if (pthread_create(&member->thread, NULL, serve, member) || sem_wait(&done))
		abort();
}

static void reuse_tid(long tid)
{
	FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");

	/* A join returns a moment before the kernel frees the id. */
	while (!syscall(SYS_tgkill, getpid(), tid, 0))
		sched_yield();
	if (!last || fprintf(last, "%ld", tid - 1) < 0 || fclose(last))
		abort();
}

static void replace(struct member *member)
{
	long tid = member->tid;

	do {
		pthread_join(member->thread, NULL);
		if (is("reborn"))
			reuse_tid(tid);
		hire(member);
	} while (is("reborn") && member->tid != tid && !sem_post(&member->turn));
}

int main(void)
{
	char thread;

	sem_init(&done, 0, 0);
	for (struct member *member = crew; member < crew + 3; member++) {
		sem_init(&member->turn, 0, 0);
		hire(member);
	}
	while (scanf(" %c %15s %1023s", &thread, verb, argument) == 3) {
		sem_post(&crew[thread - '0'].turn);
		if (is("replace") || is("reborn"))
			replace(&crew[thread - '0']);
		else
			sem_wait(&done);
	}
	return 0;
}

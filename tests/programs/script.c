/*
 * Makes the ROCTX calls that its arguments spell out, and prints what they return.
 *
 *	push NAME | pop | mark NAME | start NAME | stop ID | name NAME
 *	open NAME | close NAME | close_with NAME	omnitrace's regions; the last has an annotation
 *	spin MICROSECONDS | pairs COUNT NAME | unique COUNT FORMAT
 *		in FORMAT, %ld counts the pairs, and a later %x is noise that does not compress
 *	work NANOSECONDS | idle NANOSECONDS	advance libraries/fake_clock.c, on and off the CPU
 *	pause 0|self | resume 0|self
 *	thread ... end	runs the steps between on a new thread, and joins it
 *	wait		prints "waiting" and reads a line
 *	kill | _exit | exit CODE
 */
#include "abi/omnitrace.h"
#include "roctx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void pairs(long count, const char *name, int numbered)
{
	char text[512];

	for (long i = 0; i < count; i++) {
		if (numbered)
			snprintf(text, sizeof(text), name, i, (unsigned)random());
		roctxRangePushA(numbered ? text : name);
		roctxRangePop();
	}
}

static void advance_fake_clock(int64_t ns, bool on_cpu)
{
	void (*advance)(int64_t, bool) = (void (*)(int64_t, bool))dlsym(RTLD_DEFAULT, "fake_clock_advance");

	if (!advance)
		abort();
	advance(ns, on_cpu);
}

/* Only a traced program has these calls. */
static void region(const char *call, const char *name)
{
	int (*function)(const char *, const struct omnitrace_annotation *, size_t) =
		dlsym(RTLD_DEFAULT, call);
	const struct omnitrace_annotation annotation = {"closed", OMNITRACE_CSTR, (void *)name};

	if (function)
		function(name, &annotation, 1);
}

static void *run(void *steps);

static char **run_thread(char **step)
{
	pthread_t thread;
	void *rest;

	if (pthread_create(&thread, NULL, run, step) || pthread_join(thread, &rest))
		abort();
	return rest;
}

static void *run(void *steps)
{
	char **step = steps;

	for (const char *verb; (verb = *step) && (step++, strcmp(verb, "end") != 0);) {
		if (!strcmp(verb, "push")) {
			printf("%d\n", roctxRangePushA(*step++));
		} else if (!strcmp(verb, "pop")) {
			printf("%d\n", roctxRangePop());
		} else if (!strcmp(verb, "mark")) {
			roctxMarkA(*step++);
		} else if (!strcmp(verb, "start")) {
			printf("%lu\n", roctxRangeStartA(*step++));
		} else if (!strcmp(verb, "stop")) {
			roctxRangeStop((uint64_t)number(*step++));
		} else if (!strcmp(verb, "open")) {
			region("omnitrace_user_push_region", *step++);
		} else if (!strcmp(verb, "close")) {
			region("omnitrace_user_pop_region", *step++);
		} else if (!strcmp(verb, "close_with")) {
			region("omnitrace_user_pop_annotated_region", *step++);
		} else if (!strcmp(verb, "name")) {
			printf("%d\n", roctxNameOsThread(*step++));
		} else if (!strcmp(verb, "pause") || !strcmp(verb, "resume")) {
			(verb[0] == 'p' ? roctxProfilerPause : roctxProfilerResume)(
				strcmp(*step++, "self") ? 0 : (uint64_t)gettid());
		} else if (!strcmp(verb, "spin")) {
			for (long long end = now_ns() + 1000 * number(*step++); now_ns() < end;)
				;
		} else if (!strcmp(verb, "work") || !strcmp(verb, "idle")) {
			advance_fake_clock(number(*step++), verb[0] == 'w');
		} else if (!strcmp(verb, "pairs") || !strcmp(verb, "unique")) {
			pairs(number(step[0]), step[1], verb[0] == 'u');
			step += 2;
		} else if (!strcmp(verb, "thread")) {
			step = run_thread(step);
		} else if (!strcmp(verb, "wait")) {
			puts("waiting");
			for (int c = 0; c != '\n' && c != EOF;)
				c = getchar();
		} else if (!strcmp(verb, "kill")) {
			raise(SIGKILL);
		} else if (!strcmp(verb, "_exit")) {
			_exit(0);
		} else if (!strcmp(verb, "exit")) {
			exit((int)number(*step));
		} else {
			abort();
		}
	}
	return step;
}

int main(int argc, char **argv)
{
	(void)argc;
	setvbuf(stdout, NULL, _IOLBF, 0);
	run(argv + 1);
	return 0;
}

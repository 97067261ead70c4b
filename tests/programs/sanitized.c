/*
 * For building with sanitizers. Each argument is a step, and is done inside a range of that name.
 *
 *	threads | offer | fork | leave	are correct; the steps after `fork` are the child's
 *	race | overrun | leak | unset | overflow	are each an error for one sanitizer to find
 */
#include "roctx.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	THREADS = 3,
	PAIRS = 3000
};

#ifdef OWN_DEFAULTS
const char *__asan_default_options(void)
{
	return "exitcode=41";
}

const char *__lsan_default_options(void)
{
	return "";
}

const char *__ubsan_default_options(void)
{
	return "";
}

const char *__tsan_default_suppressions(void)
{
	return "race:write_unguarded\n";
}
#endif

static volatile long unguarded;
static atomic_int turn;
static char *volatile block;

/* Enough to fill a small ring, so that the collector works meanwhile. */
static void *make_pairs(void *unused)
{
	int (*pop)(void) = (int (*)(void))dlsym(dlopen(getenv("ROCTX_LIBRARY"), RTLD_LAZY), "roctxRangePop");
	char name[] = "a name that is too long for the fast path, which copies without the C library";

	for (int i = 0; i < PAIRS; i++) {
		roctxRangePushA(name);
		pop();
	}
	return unused;
}

/* A thread's first call and its exit take our locks, which must not pass for an order between the writes. */
static void *write_unguarded(void *own_turn)
{
	while (atomic_load_explicit(&turn, memory_order_relaxed) != (long)own_turn)
		sched_yield();
	if (own_turn)
		roctxMarkA("before");
	unguarded++;
	roctxMarkA("after");
	atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
	return NULL;
}

static void on_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];

	for (long i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			abort();
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *lose_a_block(void *unused)
{
	block = malloc(8);
	block = NULL;
	return unused;
}

static void take(const char *step)
{
	volatile int most = INT_MAX;

	if (!strcmp(step, "threads"))
		on_threads(make_pairs);
	if (!strcmp(step, "offer"))
		puts(getenv("NVTX_INJECTION64_PATH"));
	if (!strcmp(step, "race"))
		on_threads(write_unguarded);
	if (!strcmp(step, "leak"))
		on_threads(lose_a_block);
	if (!strcmp(step, "overrun") && (block = malloc(8)))
		block[8] = 1;
	/* NOLINTNEXTLINE: the error is the point. */
	if (!strcmp(step, "unset") && (block = malloc(8)) && block[0] == 1)
		puts("one");
	if (!strcmp(step, "overflow"))
		most = most + 1;
}

static void go_on_in_a_child(void)
{
	pid_t child = fork();
	int status;

	if (child)
		exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 99);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		roctxRangePushA(argv[i]);
		take(argv[i]);
		roctxRangePop();
		if (!strcmp(argv[i], "fork"))
			go_on_in_a_child();
		if (!strcmp(argv[i], "leave"))
			pthread_exit(NULL);
	}
	return 0;
}

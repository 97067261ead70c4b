#include "collector/collector.h"

#include "collector/control.h"
#include "collector/drain.h"
#include "collector/pace.h"
#include "collector/placement.h"
#include "runtime/capture.h"
#include "runtime/identity.h"

#include <sys/prctl.h>
#include <unistd.h>

#define WRITE_AGE_NS NS_PER_SECOND
#define WATCH_INTERVAL_NS (100 * NS_PER_MS)

/* A stuck collector is judged by slices, so that one stop in a debugger does not look like a second's wait.
 */
enum {
	PATIENCE_SLICES = 10
};

static sigset_t program_mask;
static _Atomic int waker_cpu;

bool collector_wake(void)
{
	if (atomic_load(&capture.collector) != COLLECTOR_RUNNING)
		return false;
	atomic_store_explicit(&waker_cpu, sched_getcpu(), memory_order_relaxed);
	/* Pairs with sleep_until(): either it sees the request, or we see it asleep. */
	if (atomic_exchange(&capture.page->wake, WAKE_PENDING) == WAKE_SLEEPING)
		futex_wake_all(&capture.page->wake);
	return true;
}

bool collector_await(_Atomic uint32_t *word, uint32_t seen)
{
	uint32_t progress = atomic_load(&capture.progress);

	for (int slices = 0; slices < PATIENCE_SLICES; slices++) {
		uint64_t deadline_ns = monotonic_ns() + NS_PER_SECOND / PATIENCE_SLICES;

		while (atomic_load(word) == seen && futex_wait_until(word, seen, deadline_ns))
			;
		if (atomic_load(word) != seen || atomic_load(&capture.progress) != progress ||
		    atomic_load(&capture.collector) != COLLECTOR_RUNNING)
			return true;
	}
	return false;
}

/* Returns whether anyone asked for a drain. */
static bool sleep_until(uint64_t deadline_ns)
{
	_Atomic uint32_t *wake = &capture.page->wake;

	/* Pairs with collector_wake(). */
	if (atomic_compare_exchange_strong(wake, &(uint32_t){WAKE_RUNNING}, WAKE_SLEEPING))
		futex_wait_until(wake, WAKE_SLEEPING, deadline_ns);
	return atomic_exchange(wake, WAKE_RUNNING) == WAKE_PENDING;
}

/* A main thread that has called pthread_exit() has no executable. Without /proc, we must assume that it has.
 */
static bool main_thread_may_have_left(void)
{
	char byte;

	return atomic_load(&capture.main_thread_left) || readlink("/proc/self/exe", &byte, 1) < 0;
}

/* A process ends with its last thread, so we must not outstay those that record. A new one starts us again.
 */
static bool leave_if_alone(void)
{
	if (drain_has_living_threads())
		return false;
	atomic_store(&capture.collector, COLLECTOR_ABSENT);
	/* Pairs with ring_attach(): either it sees us gone, or we see its ring. */
	return !atomic_load(&capture.arrivals) ||
	       !atomic_compare_exchange_strong(&capture.collector, &(uint32_t){COLLECTOR_ABSENT},
					       COLLECTOR_RUNNING);
}

/* Returns when the next sample is due. Those that were missed are not made up for. */
static uint64_t sample_if_due(uint64_t due_ns, uint64_t now_ns)
{
	uint64_t interval_ns = capture.sampler.interval_ns;

	if (now_ns < due_ns)
		return due_ns;
	drain_take_sample();
	return now_ns + interval_ns - (now_ns - due_ns) % interval_ns;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns < b_ns ? a_ns : b_ns;
}

static void *collect(void *unused)
{
	struct placement placement = {0};
	sigset_t mask = program_mask;
	uint64_t now_ns = monotonic_ns();
	uint64_t write_due_ns = now_ns + WATCH_INTERVAL_NS;
	uint64_t watch_due_ns = write_due_ns;
	uint64_t drained_ns = now_ns;
	uint64_t drain_due_ns = PACE_NONE;
	uint64_t sample_due_ns =
		capture.sampler.interval_ns ? now_ns + capture.sampler.interval_ns : UINT64_MAX;

	(void)unused;
	prctl(PR_SET_NAME, "libtrace");
	for (;;) {
		uint64_t boundary_due_ns = window_check_time(now_ns);
		bool asked = sleep_until(earlier(earlier(boundary_due_ns, drain_due_ns),
						 earlier(sample_due_ns, watch_due_ns)));
		bool orphaned = false;

		if (atomic_load(&capture.close_wanted)) {
			drain_here(DRAIN_FINAL);
			atomic_store(&capture.collector, COLLECTOR_FORBIDDEN);
			return NULL;
		}
		now_ns = monotonic_ns();
		control_answer();
		sample_due_ns = sample_if_due(sample_due_ns, now_ns);
		if (now_ns >= watch_due_ns) {
			/* It keeps step with the samples, so that one wake-up serves both. */
			watch_due_ns =
				now_ns + WATCH_INTERVAL_NS - (now_ns - watch_due_ns) % WATCH_INTERVAL_NS;
			orphaned = main_thread_may_have_left();
		}
		if (now_ns >= write_due_ns || orphaned) {
			write_due_ns = now_ns + WRITE_AGE_NS;
			drain_here(DRAIN_TIMED);
		} else if (asked) {
			placement_avoid(&placement, atomic_load_explicit(&waker_cpu, memory_order_relaxed),
					now_ns);
			drain_here(DRAIN_ROUTINE);
		} else if (now_ns >= drain_due_ns) {
			drain_here(DRAIN_ROUTINE);
		} else {
			continue;
		}
		drain_due_ns = pace_next_drain(drained_ns, now_ns, atomic_load(&capture.fullest_bytes),
					       (uint64_t)capture.wake_blocks * BLOCK_BYTES);
		drained_ns = now_ns;
		if (orphaned && leave_if_alone())
			break;
	}
	/* If we are the last thread, the program's exit handlers run on us. */
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return NULL;
}

void collector_ensure(void)
{
	struct undisturbed saved;
	pthread_t thread;

	if (atomic_load(&capture.collector) != COLLECTOR_ABSENT || atomic_load(&capture.close_wanted) ||
	    identity_tid() != gettid() ||
	    !atomic_compare_exchange_strong(&capture.collector, &(uint32_t){COLLECTOR_ABSENT},
					    COLLECTOR_RUNNING))
		return;
	/* It inherits a full mask, so the program's signals go to the program's threads. */
	undisturbed_begin(&saved);
	program_mask = saved.mask;
	if (pthread_create(&thread, NULL, collect, NULL))
		atomic_store(&capture.collector, COLLECTOR_FORBIDDEN);
	else
		pthread_detach(thread);
	undisturbed_end(&saved);
}

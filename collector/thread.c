/*
 * The collector thread. It sleeps until a thread wakes it or something falls due: a drain, a reading of the
 * counters, a boundary, or a look at whether the main thread has left. It writes at least once a second.
 */
#include "collector/collector.h"
#include "collector/pace.h"
#include "runtime/identity.h"
#include "runtime/own_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WRITE_AGE_NS NS_PER_SECOND
#define WATCH_INTERVAL_NS (100 * NS_PER_MS)
/* When every core has a recording thread, moving gains nothing. */
#define MOVE_INTERVAL_NS (10 * NS_PER_MS)

struct placement {
	cpu_set_t allowed;
	cpu_set_t chosen;
	uint64_t next_move_ns;
};

/*
 * Keeps the collector off the core of the thread that wakes it. In a virtual machine the scheduler takes an
 * idle core for a busy one, and would make the two take turns.
 */
static void placement_avoid(struct placement *placement, int cpu, uint64_t now_ns)
{
	cpu_set_t current;

	if (now_ns < placement->next_move_ns || cpu != sched_getcpu())
		return;
	placement->next_move_ns = now_ns + MOVE_INTERVAL_NS;
	/* Sandboxes that limit resource calls answer them by killing the process. */
	if (prctl(PR_GET_SECCOMP) || sched_getaffinity(0, sizeof(current), &current))
		return;
	/* Someone else's choice of cores for this thread stands. */
	if (!CPU_EQUAL(&current, &placement->chosen))
		placement->allowed = current;
	placement->chosen = placement->allowed;
	if (CPU_COUNT(&placement->allowed) < 2)
		return;
	CPU_CLR(cpu, &placement->chosen);
	sched_setaffinity(0, sizeof(placement->chosen), &placement->chosen);
}

/* Returns whether anyone asked for a drain. */
static bool sleep_until(_Atomic uint32_t *wake, uint64_t deadline_ns)
{
	/* Pairs with collection_try_wake(). */
	if (atomic_compare_exchange_strong(wake, &(uint32_t){WAKE_RUNNING}, WAKE_SLEEPING))
		futex_wait_until(wake, WAKE_SLEEPING, deadline_ns);
	return atomic_exchange(wake, WAKE_RUNNING) == WAKE_PENDING;
}

/* After the main thread's pthread_exit() there is no executable. Without /proc, we must assume so. */
static bool main_thread_may_have_left(const struct ring_set *set)
{
	char byte;

	return atomic_load(&set->main_thread_left) || readlink("/proc/self/exe", &byte, 1) < 0;
}

/* A process ends with its last thread, so we must not outstay those that record. A new one restarts us. */
static bool try_leave(struct collector *collector)
{
	bool others_live = false;
	struct undisturbed saved;

	if (!work_try_lock(&collector->ring_set->draining, &saved))
		return false;
	for (const struct ring *ring = collector->rings; ring; ring = ring->next)
		others_live |= ring->state.tid != (uint32_t)collector->facts->pid;
	work_unlock(&collector->ring_set->draining, &saved);
	if (others_live)
		return false;
	atomic_store(&collector->thread_state, THREAD_ABSENT);
	/* Pairs with ring_attach(): either it sees us gone, or we see its ring. */
	return !atomic_load(&collector->ring_set->arrivals) ||
	       !atomic_compare_exchange_strong(&collector->thread_state, &(uint32_t){THREAD_ABSENT},
					       THREAD_RUNNING);
}

/* Reads the counters and looks for new modules, unless another thread is draining. */
static void read_counters(struct collector *collector)
{
	struct undisturbed saved;

	if (!work_try_lock(&collector->ring_set->draining, &saved))
		return;
	process_counters_read(&collector->counters);
	modules_note_new(&collector->modules, &collector->file);
	work_unlock(&collector->ring_set->draining, &saved);
}

static void watch_rank(struct collector *collector)
{
	struct undisturbed saved;

	if (!work_try_lock(&collector->ring_set->draining, &saved))
		return;
	notes_update_rank(&collector->file, false);
	work_unlock(&collector->ring_set->draining, &saved);
}

/* It keeps step, so that one wake-up serves several timers. What was missed is not made up for. */
static uint64_t next_due(uint64_t due_ns, uint64_t interval_ns, uint64_t now_ns)
{
	return now_ns + interval_ns - (now_ns - due_ns) % interval_ns;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns < b_ns ? a_ns : b_ns;
}

void *collector_main(void *context)
{
	struct collector *collector = context;
	struct placement placement = {0};
	sigset_t mask = collector->program_mask;
	uint64_t now_ns = monotonic_ns();
	uint64_t write_due_ns = now_ns + WATCH_INTERVAL_NS;
	uint64_t watch_due_ns = write_due_ns;
	uint64_t drained_ns = now_ns;
	uint64_t drain_due_ns = PACE_NONE;
	uint64_t counters_ns = collector->counters.interval_ns;
	uint64_t counters_due_ns = counters_ns ? now_ns + counters_ns : UINT64_MAX;

	thread_context.own_work = 1;
	atomic_store(&collector->thread_id, identity_tid());
	prctl(PR_SET_NAME, "libtrace");
	for (;;) {
		uint64_t due_ns = earlier(window_check_time(collector->window, now_ns), drain_due_ns);
		bool asked = sleep_until(&collector->page->wake,
					 earlier(due_ns, earlier(counters_due_ns, watch_due_ns)));
		bool orphaned = false;

		if (atomic_load(&collector->close_wanted)) {
			collection_drain_here(collector, DRAIN_FINAL);
			atomic_store(&collector->thread_state, THREAD_FORBIDDEN);
			return own_thread_leave(false);
		}
		if (own_thread_is_dismissed()) {
			/* In this order, so that no thread is left waiting for us. */
			atomic_store(&collector->thread_state, THREAD_FORBIDDEN);
			collection_drain_here(collector, DRAIN_TIMED);
			return own_thread_leave(false);
		}
		now_ns = monotonic_ns();
		collection_answer(collector);
		if (counters_ns && now_ns >= counters_due_ns) {
			read_counters(collector);
			counters_due_ns = next_due(counters_due_ns, counters_ns, now_ns);
		}
		if (now_ns >= watch_due_ns) {
			watch_due_ns = next_due(watch_due_ns, WATCH_INTERVAL_NS, now_ns);
			watch_rank(collector);
			orphaned = main_thread_may_have_left(collector->ring_set);
		}
		if (now_ns >= write_due_ns || orphaned) {
			write_due_ns = now_ns + WRITE_AGE_NS;
			collection_drain_here(collector, DRAIN_TIMED);
		} else if (asked) {
			placement_avoid(&placement,
					atomic_load_explicit(&collector->waker_cpu, memory_order_relaxed),
					now_ns);
			collection_drain_here(collector, DRAIN_ROUTINE);
		} else if (now_ns >= drain_due_ns) {
			collection_drain_here(collector, DRAIN_ROUTINE);
		} else {
			continue;
		}
		drain_due_ns = pace_next_drain(drained_ns, now_ns, atomic_load(&collector->fullest_bytes),
					       (uint64_t)collector->ring_set->wake_blocks * BLOCK_BYTES);
		drained_ns = now_ns;
		if (orphaned && try_leave(collector))
			break;
	}
	/* If we are the last thread, the program's exit handlers run with this mask. */
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return own_thread_leave(true);
}

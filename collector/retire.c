/* What becomes of a collector whose process runs on: see runtime/late.h. On the thread that ends captures. */
#include "collector/collector.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define THREAD_PATIENCE_NS (5 * NS_PER_SECOND)
#define POLL_NS (NS_PER_MS / 10)

static bool is_gone(const struct collector *collector, pid_t tid)
{
	return syscall(SYS_tgkill, collector->facts->pid, tid, 0) && errno == ESRCH;
}

/* Only the kernel's word will do: Python warns of a fork while the process has a second thread. */
static bool thread_has_left(struct collector *collector)
{
	return atomic_load(&collector->thread_state) != THREAD_RUNNING &&
	       (!atomic_load(&collector->thread_id) ||
		is_gone(collector, atomic_load(&collector->thread_id)));
}

static void free_buffers(struct collector *collector)
{
	encoder_free(&collector->encoder);
	async_ends_free(&collector->flight.unpaired);
	buffer_free(&collector->flight.index);
	buffer_free(&collector->flight.copy);
	buffer_free(&collector->file.notes);
	buffer_free(&collector->file.packed);
	buffer_free(&collector->modules.noted);
	buffer_free(&collector->counters.text);
	buffer_free(&collector->counters.ring.state.open_ranges);
}

bool collection_try_retire(struct collector *collector)
{
	uint64_t deadline_ns = monotonic_ns() + THREAD_PATIENCE_NS;

	while (!thread_has_left(collector)) {
		if (monotonic_ns() > deadline_ns)
			return false;
		nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
	}
	collection_close_files(collector);
	free_buffers(collector);
	return true;
}

/* Pairs with producer_get(). */
static bool is_out_of_reach(const struct collector *collector, const struct ring *ring)
{
	return atomic_load(&ring->abandoned) || is_gone(collector, (pid_t)ring->state.tid);
}

bool collection_try_free(struct collector *collector)
{
	for (struct ring **link = &collector->rings; *link;) {
		struct ring *ring = *link;

		if (ring->holds_counters) {
			*link = ring->next;
		} else if (is_out_of_reach(collector, ring)) {
			*link = ring->next;
			ring_free(ring);
		} else {
			link = &ring->next;
		}
	}
	if (collector->rings)
		return false;
	munmap(collector, sizeof(*collector));
	return true;
}

/* The slow side of writing to a ring. All of it runs on the owning thread. */
#include "runtime/ring.h"

#include "collector/collector.h"
#include "collector/drain.h"
#include "runtime/capture.h"
#include "runtime/identity.h"
#include "runtime/say.h"

enum {
	/* Threads that may end before the collector is woken to recycle their rings, and before a new one
	 * waits. */
	EXITING_TO_WAKE = 32,
	EXITING_TO_WAIT = 256,
	/* A stall record, and a change of tick_high before it and before the caller's. */
	RESERVE_MARGIN = 16 + 8 * RECORD_VALUES + 2 * 8,
};

static void request_drain(void)
{
	if (!collector_wake())
		drain_here(DRAIN_ROUTINE);
}

struct ring *ring_attach(size_t bytes)
{
	struct ring *ring = memory_map(bytes);

	if (!ring)
		return NULL;
	ring->mapped_bytes = bytes;
	ring->state.serial = atomic_fetch_add(&capture.threads_attached, 1) + 1;
	ring->state.tid = (uint32_t)identity_tid();
	ring->next = atomic_load(&capture.arrivals);
	/* Pairs with adopt_arrivals() in drain.c, and with the collector's last look before it leaves. */
	while (!atomic_compare_exchange_weak(&capture.arrivals, &(struct ring *){ring->next}, ring))
		ring->next = atomic_load(&capture.arrivals);
	collector_ensure();
	if (atomic_load(&capture.threads_exiting) >= EXITING_TO_WAIT && !capture.settings.drop_when_full) {
		uint32_t progress = atomic_load(&capture.progress);

		if (collector_wake())
			futex_wait_until(&capture.progress, progress, monotonic_ns() + NS_PER_MS);
	}
	return ring;
}

void ring_announce_exit(struct ring *ring)
{
	uint32_t exiting = atomic_fetch_add(&capture.threads_exiting, 1) + 1;

	/* Pairs with thread_is_gone() in drain.c. */
	atomic_store_explicit(&ring->exiting, true, memory_order_release);
	if (ring->state.tid == (uint32_t)capture.pid)
		atomic_store(&capture.main_thread_left, true);
	if (exiting % EXITING_TO_WAKE == 0)
		request_drain();
}

static bool is_full(struct ring *ring, uint32_t *returned)
{
	*returned = atomic_load(&ring->blocks_returned);
	return ring->blocks_taken - *returned >= capture.ring_blocks;
}

static bool passed_watermark(struct ring *ring)
{
	uint32_t filled = ring->blocks_taken - 1 - atomic_load(&ring->blocks_returned);

	return filled && filled % capture.wake_blocks == 0;
}

static bool wait_for_room(struct ring *ring)
{
	uint32_t returned;

	if (ring->gave_up && ring->gave_up_at == atomic_load(&capture.progress))
		return false;
	ring->gave_up = false;
	/* Pairs with return_blocks() in drain.c: either it sees us waiting, or we see its blocks. */
	atomic_store(&ring->waiting, true);
	while (!ring->gave_up && is_full(ring, &returned)) {
		if (!collector_wake())
			ring->gave_up = !drain_here(DRAIN_ROUTINE);
		else
			ring->gave_up = capture.settings.drop_when_full ||
					!collector_await(&ring->blocks_returned, returned);
	}
	atomic_store(&ring->waiting, false);
	if (!ring->gave_up)
		return true;
	/* The ring stays full until a chunk is written, unless one has just been. */
	ring->gave_up_at = atomic_load(&capture.progress);
	ring->gave_up = is_full(ring, &returned);
	say_fault("%s; events are being dropped and counted", capture.settings.drop_when_full
								      ? "a ring is full (see LIBTRACE_BUFFER)"
								      : "writing the trace is stuck");
	return !ring->gave_up;
}

static void link_block(struct ring *ring, struct block *block)
{
	struct block *previous = ring->block;

	block->tid = ring->state.tid;
	atomic_store_explicit(&block->next, NULL, memory_order_relaxed);
	atomic_store_explicit(&block->unrecorded_tick, 0, memory_order_relaxed);
	atomic_store_explicit(&block->used, BLOCK_HEAD_BYTES, memory_order_relaxed);
	atomic_store_explicit(&block->consumed, (uint64_t)ring->tick_high << 32 | BLOCK_HEAD_BYTES,
			      memory_order_relaxed);
	atomic_store_explicit(&block->sequence, ++ring->blocks_taken, memory_order_relaxed);
	/* Pairs with copy_block() in a live reader: an owned block has a whole head. */
	atomic_store_explicit(&block->thread, ring->state.serial, memory_order_release);
	/* Both pair with find_stop() in drain.c: a block that it can reach has a whole head. */
	if (previous) {
		atomic_store_explicit(&previous->next, block, memory_order_relaxed);
		atomic_store_explicit(&previous->used, ring_used(ring) | BLOCK_SEALED, memory_order_release);
	} else {
		atomic_store_explicit(&ring->first, block, memory_order_release);
	}
	ring->block = block;
}

bool ring_reserve(struct ring *ring, size_t size)
{
	uint64_t stall_start_ns = 0;
	struct block *block;
	uint32_t returned;

	if (ring->block && ring_used(ring) + size + RESERVE_MARGIN <= BLOCK_END)
		return true;
	if (!ring->holds_samples && is_full(ring, &returned)) {
		stall_start_ns = ring->gave_up ? 0 : monotonic_ns();
		if (!wait_for_room(ring))
			return false;
	}
	block = pool_take(&capture.pool);
	if (!block)
		return false;
	link_block(ring, block);
	if (!ring->holds_samples && passed_watermark(ring) && !collector_wake()) {
		stall_start_ns = stall_start_ns ? stall_start_ns : monotonic_ns();
		drain_here(DRAIN_ROUTINE);
	}
	if (stall_start_ns) {
		struct entry stall = {.kind = RECORD_STALL, .values = {monotonic_ns() - stall_start_ns}};

		ring_write(ring, &stall, 0, 0, ring_stamp(ring, clock_ticks(&capture.clock)));
	}
	return true;
}

uint32_t ring_stamp(struct ring *ring, uint64_t tick)
{
	if (tick >> 32 != ring->tick_high) {
		ring->tick_high = (uint32_t)(tick >> 32);
		ring_write(ring, &(struct entry){.kind = RECORD_TICK_HIGH}, 0, 0, ring->tick_high);
	}
	return (uint32_t)tick;
}

bool ring_append(struct ring *ring, const struct entry *entry, uint16_t depth, uint64_t tick)
{
	size_t args_bytes = entry_args_size(entry);

	if (!ring_reserve(ring, record_size(entry_kind(entry), entry->name_bytes, args_bytes)))
		return false;
	ring_write(ring, entry, args_bytes, depth,
		   ring_stamp(ring, tick ? tick : clock_ticks(&capture.clock)));
	return true;
}

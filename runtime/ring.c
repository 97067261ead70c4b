#include "runtime/ring.h"

#include "runtime/collection.h"
#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/say.h"
#include "runtime/test_point.h"

#include <sys/mman.h>

enum {
	WAKES_PER_RING = 5,
	/* Ended threads at which the collector is woken to recycle rings, and at which a new one waits. */
	EXITING_TO_WAKE = 32,
	EXITING_TO_WAIT = 256,
	/* A stall record, and a change of tick_high before it and before the caller's. */
	RESERVE_MARGIN = 16 + 8 * RECORD_VALUES + 2 * 8,
};

void ring_set_init(struct ring_set *set, struct pool *pool, uint64_t bytes_per_ring)
{
	uint64_t blocks = bytes_per_ring / BLOCK_BYTES;

	set->pool = pool;
	set->draining.generation = fork_generation();
	set->most_blocks = blocks < 2 ? 2 : blocks > 1 << 16 ? 1 << 16 : (uint32_t)blocks;
	set->wake_blocks = (set->most_blocks + WAKES_PER_RING - 1) / WAKES_PER_RING;
}

struct ring *ring_attach(struct ring_set *set, size_t bytes)
{
	struct ring *ring = memory_map(bytes);

	if (!ring)
		return NULL;
	ring->set = set;
	ring->mapped_bytes = bytes;
	ring->state.serial = atomic_fetch_add(&set->threads_attached, 1) + 1;
	ring->state.tid = (uint32_t)identity_tid();
	ring->next = atomic_load(&set->arrivals);
	/* Pairs with adopt_arrivals() in drain.c, and with try_leave() in thread.c. */
	while (!atomic_compare_exchange_weak(&set->arrivals, &(struct ring *){ring->next}, ring))
		ring->next = atomic_load(&set->arrivals);
	TEST_POINT("thread.attached");
	collection_start_thread(set->collector);
	if (atomic_load(&set->threads_exiting) >= EXITING_TO_WAIT && !capture_settings()->drop_when_full) {
		uint32_t progress = atomic_load(&set->draining.progress);

		if (collection_try_wake(set->collector))
			futex_wait_until(&set->draining.progress, progress, monotonic_ns() + NS_PER_MS);
	}
	return ring;
}

void ring_announce_exit(struct ring *ring)
{
	uint32_t exiting = atomic_fetch_add(&ring->set->threads_exiting, 1) + 1;

	/* Pairs with thread_is_gone() in drain.c. */
	atomic_store_explicit(&ring->exiting, true, memory_order_release);
	if (ring->state.tid == (uint32_t)capture_facts.pid)
		atomic_store(&ring->set->main_thread_left, true);
	if (exiting % EXITING_TO_WAKE == 0 && !collection_try_wake(ring->set->collector))
		collection_drain_here(ring->set->collector, DRAIN_ROUTINE);
}

void ring_free(struct ring *ring)
{
	buffer_free(&ring->state.open_ranges);
	for (size_t i = 0; i < COUNT_OF(ring->lists); i++)
		buffer_free(&ring->lists[i]);
	munmap(ring, ring->mapped_bytes);
}

static bool is_full(struct ring *ring, uint32_t *returned)
{
	*returned = atomic_load(&ring->blocks_returned);
	return ring->blocks_taken - *returned >= ring->set->most_blocks;
}

static bool passed_watermark(struct ring *ring)
{
	uint32_t filled = ring->blocks_taken - 1 - atomic_load(&ring->blocks_returned);

	return filled && filled % ring->set->wake_blocks == 0;
}

/* Has the collector make room, or else makes it. False if that is stuck, or is not to be waited for. */
static bool await_drain(struct ring *ring, uint32_t returned)
{
	struct ring_set *set = ring->set;
	int error = -EAGAIN;

	if (collection_try_wake(set->collector))
		error = capture_settings()->drop_when_full
				? -ENOBUFS
				: work_await(&set->draining, &ring->blocks_returned, returned);
	return !(error == -EAGAIN ? collection_drain_here(set->collector, DRAIN_ROUTINE) : error);
}

static int wait_for_room(struct ring *ring)
{
	uint32_t returned;

	if (ring->gave_up && ring->gave_up_at == atomic_load(&ring->set->draining.progress))
		return -ENOBUFS;
	ring->gave_up = false;
	/* Pairs with return_blocks() in drain.c: either it sees us waiting, or we see its blocks. */
	atomic_store(&ring->waiting, true);
	while (!ring->gave_up && is_full(ring, &returned) && !work_is_inherited(&ring->set->draining))
		ring->gave_up = !await_drain(ring, returned);
	atomic_store(&ring->waiting, false);
	if (!ring->gave_up)
		return 0;
	/* The ring stays full until a chunk is written, unless one has just been. */
	ring->gave_up_at = atomic_load(&ring->set->draining.progress);
	ring->gave_up = is_full(ring, &returned);
	say_fault("%s; events are being dropped and counted", capture_settings()->drop_when_full
								      ? "a ring is full (see LIBTRACE_BUFFER)"
								      : "writing the trace is stuck");
	return ring->gave_up ? -ENOBUFS : 0;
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
	/* Pairs with has_same_owner() in a live reader: an owned block has a whole head. */
	atomic_store_explicit(&block->thread, ring->state.serial, memory_order_release);
	/* Both pair with find_end() in drain.c: a block that it can reach has a whole head. */
	if (previous) {
		atomic_store_explicit(&previous->next, block, memory_order_relaxed);
		atomic_store_explicit(&previous->used, ring_used(ring) | BLOCK_SEALED, memory_order_release);
	} else {
		atomic_store_explicit(&ring->first, block, memory_order_release);
	}
	ring->block = block;
}

/* Prepares for a record at `tick`, in room that ring_reserve() left, and returns its tick_low. */
static uint32_t ring_stamp(struct ring *ring, uint64_t tick)
{
	if (tick >> 32 != ring->tick_high) {
		ring->tick_high = (uint32_t)(tick >> 32);
		ring_write(ring, &(struct entry){.kind = RECORD_TICK_HIGH}, 0, 0, ring->tick_high);
	}
	return (uint32_t)tick;
}

int ring_reserve(struct ring *ring, size_t size)
{
	uint64_t stall_start_ns = 0;
	struct block *block;
	uint32_t returned;

	if (ring->block && ring_used(ring) + size + RESERVE_MARGIN <= BLOCK_END)
		return 0;
	if (!ring->holds_counters && is_full(ring, &returned)) {
		stall_start_ns = ring->gave_up ? 0 : monotonic_ns();
		if (wait_for_room(ring))
			return -ENOBUFS;
	}
	block = pool_take(ring->set->pool);
	if (!block)
		return -ENOMEM;
	link_block(ring, block);
	if (!ring->holds_counters && passed_watermark(ring) && !collection_try_wake(ring->set->collector)) {
		stall_start_ns = stall_start_ns ? stall_start_ns : monotonic_ns();
		collection_drain_here(ring->set->collector, DRAIN_ROUTINE);
	}
	if (stall_start_ns) {
		struct entry stall = {.kind = RECORD_STALL, .values = {monotonic_ns() - stall_start_ns}};

		ring_write(ring, &stall, 0, 0, ring_stamp(ring, capture_ticks()));
	}
	return 0;
}

int ring_append(struct ring *ring, const struct entry *entry, uint16_t depth, uint64_t tick)
{
	size_t args_bytes = entry_args_size(entry);
	int error = ring_reserve(ring, record_size(entry_kind(entry), entry->name_bytes, args_bytes));

	if (error)
		return error;
	ring_write(ring, entry, args_bytes, depth, ring_stamp(ring, tick ? tick : capture_ticks()));
	return 0;
}

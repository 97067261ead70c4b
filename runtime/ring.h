/*
 * One thread's ring: a chain of blocks with one writer, the thread, and one reader, whoever drains. The
 * thread appends records to its newest block, and takes another from the pool when that is full. Every few
 * blocks it wakes the collector, which gives blocks back once their records are in the file. A thread that
 * holds too many waits, or drops records. The functions for one ring run on the thread that writes.
 */
#pragma once

#include "format/encoder.h"
#include "format/entry.h"
#include "runtime/pool.h"

/* What all rings of a capture have in common, and where their threads meet the collector. */
struct ring_set {
	struct pool *pool;
	_Atomic(struct collector *) collector;
	uint32_t most_blocks;            /* that one thread may hold */
	uint32_t wake_blocks;            /* it wakes the collector whenever it holds this many more */
	_Atomic(struct ring *) arrivals; /* rings that no drain has seen yet */
	_Atomic uint32_t threads_attached;
	_Atomic uint32_t threads_exiting; /* whose rings await recycling */
	struct work_lock draining;        /* it progresses with each chunk that is written */
	atomic_bool main_thread_left;
};

struct ring {
	/* The owner's. */
	struct block *block;
	uint32_t tick_high;
	uint32_t blocks_taken;
	bool gave_up; /* on a stuck collector, at the progress below */
	uint32_t gave_up_at;
	bool holds_counters; /* the process counters': it is no thread's, and must not wait for a drain */
	struct ring_set *set;

	/* Shared. */
	_Alignas(64) _Atomic uint32_t blocks_returned;
	_Atomic(struct block *) first;
	atomic_bool waiting;
	atomic_bool exiting;
	atomic_bool named_by_program;
	atomic_bool abandoned; /* for a ring of a later capture, if LOADED_LATE */
	size_t mapped_bytes;
	struct buffer lists[4]; /* the owner's, which grow; they are freed with the ring */

	/* The drain's. */
	_Alignas(64) struct ring *next;
	struct block *oldest;  /* not yet returned */
	struct block *reading; /* where `state.position` is */
	struct block *end_block;
	uint64_t end_unrecorded_tick;
	uint32_t end_offset;
	uint32_t last_chunk; /* that has a section of this thread */
	bool gone;
	struct thread_state state;
};

void ring_set_init(struct ring_set *set, struct pool *pool, uint64_t bytes_per_ring);

/*
 * The calling thread's new ring, at the start of `bytes` of zeroed memory that are unmapped when the thread
 * has gone. NULL if there is no memory.
 */
struct ring *ring_attach(struct ring_set *set, size_t bytes);
/* The thread is ending, though it may still record. */
void ring_announce_exit(struct ring *ring);

/* Once its thread cannot reach it. The blocks are the caller's to give back. */
void ring_free(struct ring *ring);

/* Makes room for `size` bytes, and waits for it if the settings say so. Else drop the record. */
int ring_reserve(struct ring *ring, size_t size);

/* Where the next record goes in the newest block. Only the owner writes it, so it needs no ordering. */
static ALWAYS_INLINE uint32_t ring_used(const struct ring *ring)
{
	return atomic_load_explicit(&ring->block->used, memory_order_relaxed);
}

static ALWAYS_INLINE void block_publish(struct block *block, size_t used)
{
	/* Pairs with find_end() in drain.c: whoever sees the new end sees the whole record. */
	atomic_store_explicit(&block->used, (uint32_t)used, memory_order_release);
}

/* The caller has made room for record_size(). */
static ALWAYS_INLINE void ring_write(struct ring *ring, const struct entry *entry, size_t args_bytes,
				     uint16_t depth, uint32_t tick_low)
{
	struct block *block = ring->block;
	size_t used = ring_used(ring);

	entry_write((uint8_t *)block + used, entry, args_bytes, depth, tick_low);
	block_publish(block, used + record_size(entry_kind(entry), entry->name_bytes, args_bytes));
}

/* Reserves, stamps and writes. A `tick` of 0 means the present. */
int ring_append(struct ring *ring, const struct entry *entry, uint16_t depth, uint64_t tick);

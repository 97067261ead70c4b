/*
 * One thread's ring: a chain of blocks with one writer, the thread, and one reader, whoever drains. The
 * thread appends records to its newest block, and takes another from the pool when that is full. Every few
 * blocks it wakes the collector, which gives blocks back once their records are in the file. A thread that
 * holds too many waits, or drops records. All functions here but ring_set_init() run on the thread that
 * writes.
 */
#pragma once

#include "format/encoder.h"
#include "format/record.h"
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
	_Atomic uint32_t progress;        /* chunks written: while it moves, the collector is not stuck */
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
	size_t mapped_bytes;

	/* The drain's. */
	_Alignas(64) struct ring *next;
	struct block *oldest;  /* not yet returned */
	struct block *reading; /* where `state.position` is */
	struct block *stop_block;
	uint64_t stop_unrecorded_tick;
	uint32_t stop_offset;
	uint32_t last_chunk; /* that has a section of this thread */
	bool gone;
	struct thread_state state;
};

void ring_set_init(struct ring_set *set, struct pool *pool, uint64_t bytes_per_ring);
/* Waits for the collector to change `*word` from `seen`. -ETIMEDOUT if it writes nothing for a second. */
int ring_set_await(struct ring_set *set, _Atomic uint32_t *word, uint32_t seen);

/*
 * The calling thread's new ring, at the start of `bytes` of zeroed memory that are unmapped when the thread
 * has gone. NULL if there is no memory.
 */
struct ring *ring_attach(struct ring_set *set, size_t bytes);
/* The thread is ending, though it may still record. */
void ring_announce_exit(struct ring *ring);

/*
 * Makes room for `size` bytes, and for the records that ring_stamp() may add. It waits for the
 * collector if the settings say so. On failure the caller drops its record.
 */
int ring_reserve(struct ring *ring, size_t size);
/* Prepares for a record at `tick`, and returns its tick_low. */
uint32_t ring_stamp(struct ring *ring, uint64_t tick);

/* Where the next record goes in the newest block. Only the owner writes it, so it needs no ordering. */
static ALWAYS_INLINE uint32_t ring_used(const struct ring *ring)
{
	return atomic_load_explicit(&ring->block->used, memory_order_relaxed);
}

static ALWAYS_INLINE void block_publish(struct block *block, size_t used)
{
	/* Pairs with find_stop() in drain.c: whoever sees the new end sees the whole record. */
	atomic_store_explicit(&block->used, (uint32_t)used, memory_order_release);
}

/* A record before it is written. */
struct entry {
	unsigned kind;
	uint8_t channel;
	/* Of a span that is part of an async range: that range's category. The first argument is its id. */
	uint8_t owner_category;
	const void *site;
	const char *name;
	size_t name_bytes;
	uint64_t values[RECORD_VALUES];
	const struct arg *args;
	size_t arg_count;
};

static ALWAYS_INLINE size_t entry_args_size(const struct entry *entry)
{
	size_t size = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < entry->arg_count; i++)
		size += arg_size(&entry->args[i]);
	return size;
}

static ALWAYS_INLINE unsigned entry_kind(const struct entry *entry)
{
	return entry->kind | (entry->arg_count ? RECORD_HAS_ARGS : 0);
}

/* The caller has made room for record_size(). */
static ALWAYS_INLINE void ring_write(struct ring *ring, const struct entry *entry, size_t args_bytes,
				     uint16_t depth, uint32_t tick_low)
{
	unsigned kind = entry_kind(entry);
	struct block *block = ring->block;
	size_t used = ring_used(ring);
	uint8_t *out = (uint8_t *)block + used;

	store_word(out,
		   kind | (uint32_t)entry->channel << 8 | (uint32_t)depth << 16 | (uint64_t)tick_low << 32);
	if ((kind & RECORD_KIND_MASK) >= RECORD_PUSH) {
		store_word(out + 8,
			   ((uintptr_t)entry->site & SITE_MASK) | (uint64_t)entry->name_bytes << SITE_BITS);
		if (entry->name_bytes)
			memcpy(out + 16, entry->name, entry->name_bytes);
		out += 16 + round_to_words(entry->name_bytes);
	}
	if ((kind & RECORD_KIND_MASK) >= RECORD_START) {
		store_word(out, entry->values[0]);
		store_word(out + 8, entry->values[1]);
		store_word(out + 16, entry->values[2]);
		out += sizeof(entry->values);
	}
	if (entry->arg_count) {
		store_word(out, args_bytes);
		out += 8;
#pragma GCC unroll 8
		for (size_t i = 0; i < entry->arg_count; i++)
			out = arg_write(out, &entry->args[i]);
	}
	block_publish(block, used + record_size(kind, entry->name_bytes, args_bytes));
}

/* Reserves, stamps and writes. A `tick` of 0 means the present. */
int ring_append(struct ring *ring, const struct entry *entry, uint16_t depth, uint64_t tick);

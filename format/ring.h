/*
 * The ring file: what a process shares with readers, and what outlives it when it is killed.
 *
 *	| process page | block | block | ...	(BLOCK_BYTES each)
 *
 * A thread's ring is a chain of blocks. The thread fills the newest; the collector hands the oldest back
 * to a common pool once its records are in the trace file. A ring therefore starts as one block and grows
 * only while the collector lags. Each block says whose it is, so a reader needs no pointers.
 */
#pragma once

#include "format/clock.h"

#include <stdatomic.h>
#include <stddef.h>

#define RING_MAGIC 0x474e49524352544cULL /* "LTRCRING" */
#define RING_SUFFIX ".ring"

enum {
	RING_VERSION = 2,
	BLOCK_BYTES = 16384,
	NAME_MAX_BYTES = 4096,
	ARGS_MAX_BYTES = 8192,
	CHANNEL_LIMIT = 192,
	THREAD_NAME_BYTES = 64,
};

/* Ranges nest within a channel: one API in one library, or one NVTX domain. */
struct channel_info {
	uint8_t category;
	char name[63];
};

enum wake_state {
	WAKE_RUNNING,
	WAKE_PENDING,
	WAKE_SLEEPING
};

enum page_flag {
	PAGE_BLOCKS_IN_MEMORY = 1, /* some blocks are not in this file */
	PAGE_TRACE_FAILED = 2,     /* the trace file takes no more chunks */
};

#define PATH_BYTES 2040

/* Written by the process, except where noted. It holds a `flock` on the file for as long as it lives. */
struct process_page {
	uint64_t magic;
	uint32_t version;
	uint32_t pid;
	uint64_t capture_id;
	_Atomic uint32_t flags;
	_Atomic uint32_t current_line; /* index into `lines`: a kill cannot leave the current one torn */
	struct clock_line lines[2];
	_Alignas(64) _Atomic uint64_t dropped;
	_Alignas(64) _Atomic uint32_t wake; /* the collector's futex, an enum wake_state; anyone wakes it */
	_Alignas(64) _Atomic uint32_t control[16];
	_Atomic uint64_t paused_tick; /* since when all threads are paused, or 0 */
	char trace_path[PATH_BYTES];
	struct channel_info channels[CHANNEL_LIMIT];
	/* Once a thread has called _exit(): its id, above the 8 bits of the status. Else 0. */
	_Atomic uint32_t immediate_exit;
};

enum {
	EXIT_STATUS_BITS = 8,
	EXIT_STATUS_MASK = (1 << EXIT_STATUS_BITS) - 1
};

#define BLOCK_SEALED 0x80000000U

struct block {
	_Atomic uint32_t thread;   /* the owner's serial number; 0 while the block is free */
	_Atomic uint32_t sequence; /* its place in the owner's chain, from 1 */
	_Atomic uint32_t used; /* owner: where whole records end, plus BLOCK_SEALED once it has moved on */
	uint32_t tid;
	/* Collector: where the records that the trace still lacks begin, and above that, their tick_high. */
	_Atomic uint64_t consumed;
	_Atomic uint64_t unrecorded_tick; /* owner: when it stopped recording, if it has */
	_Atomic(struct block *) next;     /* meaningless outside the process */
};

/* A place in a thread's chain of blocks. */
struct ring_position {
	uint32_t sequence;
	uint32_t offset;
	uint32_t tick_high;
};

/* A writer may store, and the encoder load, BLOCK_SLACK bytes past the end of a record. */
enum {
	BLOCK_HEAD_BYTES = 64,
	BLOCK_SLACK = 64,
	BLOCK_END = BLOCK_BYTES - BLOCK_SLACK
};

/*
 * A record is a whole number of 8-byte words:
 *
 *	head	always
 *	label	unless short: the call site in 48 bits, the name's size in 16; then the name
 *	values	if valued: RECORD_VALUES words
 *	args	if RECORD_HAS_ARGS: their size in one word; then the arguments
 */
enum record_kind {
	/* Short. */
	RECORD_POP = 1,
	RECORD_TICK_HIGH, /* `tick_low` holds the upper 32 bits of the ticks that follow */
	RECORD_UNWIND,    /* the channel's ranges from `depth` up ended unrecorded */
	RECORD_SURPLUS_POP,
	/* Labelled. */
	RECORD_PUSH,
	RECORD_POP_ARGS,
	RECORD_MARK,
	RECORD_COUNTER,
	RECORD_THREAD_NAME,
	/* Valued. */
	RECORD_START, /* id; the tick it happened at, if earlier than the record's */
	RECORD_STOP,  /* the same */
	RECORD_SPAN,  /* lane; start and duration in nanoseconds */
	RECORD_STALL, /* nanoseconds for which the thread has just waited for the collector */
	/* Labelled, as sized.h tells. */
	RECORD_SIZED,
	RECORD_KIND_END,
	RECORD_KIND_MASK = 0x0f,

	RECORD_HAS_ARGS = 0x10,
	RECORD_CUT = 0x20, /* it really happened while nothing was recorded */
	RECORD_TRUNCATED = 0x40,
	RECORD_FORWARDED = 0x80,
	/* The same bit on a pop or an unwind: the channel's deeper ranges stay open, each one less deep. */
	RECORD_ALONE = RECORD_FORWARDED,
	/*
	 * A surplus pop with its site and the name that it gave. Its depth is one that no range has, so
	 * readers that take it for a pop find it unmatched too. A true pop that is alone and has no arguments
	 * is short.
	 */
	RECORD_LABELLED_SURPLUS = RECORD_POP_ARGS | RECORD_ALONE,
};

struct record_head {
	uint8_t kind; /* with its flags */
	uint8_t channel;
	uint16_t depth; /* within the channel, modulo 2^16 */
	uint32_t tick_low;
};

enum {
	DEPTH_SHIFT = 16, /* in a head */
	RECORD_VALUES = 3,
	SITE_BITS = 48
};

/* The pop of a poll that found nothing has this site, and this argument with the value 1. The encoder adds
 * them up. */
#define FAILED_POLL_SITE 1
#define POLLS_KEY "polls"
/* A pop with this site withdraws its range, which another thread has recorded whole. It counts as forwarded.
 */
#define WITHDRAWN_SITE 2

#define SITE_MASK (((uint64_t)1 << SITE_BITS) - 1)
#define label_word(site, name_bytes) (((site)&SITE_MASK) | (uint64_t)(name_bytes) << SITE_BITS)
#define record_name(record) ((const void *)((record) + 16))
#define record_name_bytes(record) (load_word((record) + 8) >> SITE_BITS)

static inline size_t round_to_words(size_t bytes)
{
	return (bytes + 7) & ~(size_t)7;
}

static inline bool record_is_valued(unsigned kind)
{
	return (kind & RECORD_KIND_MASK) >= RECORD_START && (kind & RECORD_KIND_MASK) <= RECORD_STALL;
}

static inline size_t record_size(unsigned kind, size_t name_bytes, size_t args_bytes)
{
	if ((kind & RECORD_KIND_MASK) < RECORD_PUSH)
		return 8;
	return 16 + round_to_words(name_bytes) + (record_is_valued(kind) ? 8 * RECORD_VALUES : 0) +
	       (kind & RECORD_HAS_ARGS ? 8 + round_to_words(args_bytes) : 0);
}

_Static_assert(sizeof(struct process_page) <= BLOCK_BYTES, "the page takes the place of block 0");
_Static_assert(offsetof(struct process_page, channels) == 2368, "the page's layout is versioned");
_Static_assert(sizeof(struct block) <= BLOCK_HEAD_BYTES, "records follow the block's head");
_Static_assert(sizeof(struct record_head) == 8, "a pop is one word");
_Static_assert(BLOCK_HEAD_BYTES + 64 + NAME_MAX_BYTES + ARGS_MAX_BYTES <= BLOCK_END,
	       "any record fits a block");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8, "little-endian LP64 only");

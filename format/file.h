/*
 * The trace file; docs/trace-format.md is its specification.
 *
 *	| file head | chunk head | LZ4 frame | chunk head | LZ4 frame | ...
 *
 * Both kinds of head are LZ4 skippable frames, so the whole is a standard LZ4 file.
 */
#pragma once

#include "format/clock.h"

#define TRACE_SUFFIX ".trace.lz4"
#define CIRCLE_SUFFIX ".flight"
#define FILE_MAGIC 0x454341525442494cULL /* "LIBTRACE" */
#define CHUNK_MAGIC 0x4b48434cU          /* "LCHK" */
#define FILE_HEAD_FRAME 0x184d2a50U
#define CHUNK_HEAD_FRAME 0x184d2a51U

enum {
	FORMAT_VERSION = 2,
	CHUNK_MAX_BYTES = 32 << 20,
	LABELS_MAX = 1 << 18, /* in one chunk */
	EDIT_BYTES = 4,
	OPEN_RANGES_MAX = 32768, /* on one thread */
};

enum file_flag {
	FILE_CLEAN_EXIT = 1,
	FILE_WRITE_FAILED = 2, /* what follows the last chunk was dropped */
	FILE_RINGS_FOLDED = 4, /* the leftover rings have been appended */
};

/* The only bytes that are ever rewritten. */
struct file_head {
	uint32_t frame;
	uint32_t frame_bytes;
	uint64_t magic;
	uint32_t version;
	uint32_t flags;
	uint64_t capture_id;
	uint64_t dropped;
	uint64_t least_bytes; /* a shorter file has been cut */
	uint32_t reserved;
	uint32_t checksum; /* of all before it */
};

enum chunk_kind {
	CHUNK_EVENTS = 1,
	CHUNK_NOTES
};

enum chunk_flag {
	CHUNK_HAS_ASYNC = 1,
	CHUNK_HAS_TASKS = 2, /* a task's range starts in it */
	CHUNK_HAS_LATE_SPANS = 4
};

struct chunk_head {
	uint32_t frame;
	uint32_t frame_bytes;
	uint32_t magic;
	uint16_t version;
	uint8_t kind;
	uint8_t flags;
	uint64_t capture_id;
	uint32_t pid;
	uint32_t sequence;    /* of event chunks, from 1 */
	uint32_t replay_from; /* every live thread has a section in this chunk or a later one */
	uint32_t records;     /* that the program emitted */
	uint32_t stored_bytes;
	uint32_t raw_bytes;
	uint64_t dropped; /* so far */
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t reach_ns; /* the earliest start of anything that ends in this chunk */
	struct clock_line clock;
	uint32_t edited_bytes; /* of all names that are given as edits */
	uint32_t checksum;     /* of all before it */
};

/* An event chunk opens with the size of each column, in 32 bits. */
enum column {
	COLUMN_OPS,
	COLUMN_TIMES,
	COLUMN_VALUES,
	COLUMN_TEXT,
	COLUMN_COUNT
};

enum op {
	OP_END,
	OP_END_AT,
	OP_SECTION,
	OP_SECTION_END,
	OP_CHANNEL,
	OP_NEW_LABEL,
	OP_ALREADY_OPEN,
	OP_UNMATCHED,
	OP_THREAD_NAME,
	OP_EDITED_LABEL,
	OP_SIZED,
	OP_SIZED_LATER,
	OP_FIRST_UNASSIGNED, /* these carry a sized value, which readers skip */
	OP_FIRST_LABEL = 16,
};

/* Flags of OP_END_AT, beside a record's. */
enum {
	END_FOLDED = 0x100,
	END_WITHDRAWN = 0x200
};

_Static_assert(sizeof(struct file_head) == 56, "the file head's layout is versioned");
_Static_assert(sizeof(struct chunk_head) == 136, "the chunk head's layout is versioned");

/* A batch's tables, and how an event becomes rows. */
#pragma once

#include "analysis/reader/internal.h"
#include "libtrace/batch.h"

enum table_id {
	TABLE_RANGES,
	TABLE_MARKS,
	TABLE_COUNTERS,
	TABLE_ARGS,
	TABLE_ORIGINS,
	TABLE_STRINGS,
	TABLE_TEXTS,
	TABLE_COUNT
};

/* clang-format off */
#define IN_EVENTS (1 << TABLE_RANGES | 1 << TABLE_MARKS | 1 << TABLE_COUNTERS)
#define IN_VALUES (1 << TABLE_COUNTERS | 1 << TABLE_ARGS)
/*	  name     C type    shown  the tables that have it */
#define FIELD_TABLE(X) \
	X(origin,  uint32_t, "u4",  IN_EVENTS) \
	X(id,      int64_t,  "i8",  IN_EVENTS | 1 << TABLE_ARGS) \
	X(parent,  int64_t,  "i8",  IN_EVENTS) \
	X(ts_ns,   int64_t,  "i8",  IN_EVENTS) \
	X(depth,   int32_t,  "i4",  1 << TABLE_RANGES | 1 << TABLE_MARKS) \
	X(flags,   uint8_t,  "u1",  1 << TABLE_RANGES | 1 << TABLE_MARKS) \
	X(dur_ns,  int64_t,  "i8",  1 << TABLE_RANGES) \
	X(self_ns, int64_t,  "i8",  1 << TABLE_RANGES) \
	X(key,     uint32_t, "u4",  IN_VALUES) \
	X(type,    uint8_t,  "u1",  IN_VALUES) \
	X(bits,    uint64_t, "u8",  IN_VALUES) \
	X(name,    uint32_t, "u4",  1 << TABLE_ORIGINS) \
	X(cat,     uint32_t, "u4",  1 << TABLE_ORIGINS) \
	X(source,  uint32_t, "u4",  1 << TABLE_ORIGINS) \
	X(thread,  uint32_t, "u4",  1 << TABLE_ORIGINS) \
	X(process, int32_t,  "i4",  1 << TABLE_ORIGINS) \
	X(tid,     uint32_t, "u4",  1 << TABLE_ORIGINS) \
	X(bytes,   uint8_t,  "u1",  1 << TABLE_STRINGS | 1 << TABLE_TEXTS)
/* clang-format on */

struct batch_table {
	size_t count;
	size_t capacity;
#define X(name, type, shown, tables) type *name;
	FIELD_TABLE(X)
#undef X
};

/* Zeroed, they are empty. */
struct tables {
	struct batch_table of[TABLE_COUNT];
	bool with_args;
	void *strings; /* a tsearch() tree */
	uint32_t string_count;
	uint64_t text_count;
	const struct pooled *thread_name; /* the latest */
	/* More than enough, since a table has a pointer for every field. */
	struct libtrace_column columns[TABLE_COUNT * sizeof(struct batch_table) / sizeof(void *)];
};

/* -1 if there is no memory. It keeps a memo in the label, which is void after tables_clear(). */
int tables_add(struct tables *tables, const struct libtrace_event *event, int64_t id, int64_t parent);
const struct libtrace_column *tables_describe(struct tables *tables);
void tables_clear(struct tables *tables);
void tables_free(struct tables *tables);

/*
 * Joins the two ends of a process's async ranges.
 *
 * A start and its stop share an id and a channel, but may have been recorded by different threads, and a
 * library may give the id out again at once. Threads are drained one after another, so the ends first wait
 * to be put in order of time. An end's causes were recorded before it, and so lie in its own drain or the
 * next. Each end is then held until the other comes. What is left is an open range, or an unmatched stop.
 * Where ids are reused, two ends with missing records between them may belong to different ranges.
 */
#pragma once

#include "analysis/reader/internal.h"

/* Set the first four members and zero the rest. */
struct async_matcher {
	struct trace *trace;
	unsigned types;
	libtrace_handler handler;
	void *context;

	uint64_t unmatched;
	struct waiting_end *waiting;
	size_t waiting_count;
	size_t waiting_bytes;
	bool out_of_order;
	uint64_t arrivals;
	int64_t drains_ns[2]; /* the latest, and the one before */
	void *held;           /* a tsearch() tree */
	size_t held_bytes;
	struct lack *lacks;
	size_t lack_count;
	bool lacks_found;
	uint64_t recent_ids[512]; /* hashes, of ranges that have ended */
	bool reuses_ids[UINT8_MAX + 1];
	int result;
};

/* Before each chunk that has async ends. Ranges may be handed over in any of these three calls. */
int async_begin_chunk(struct async_matcher *matcher, int64_t drained_ns);
/* `around` is the innermost pushed range, or NULL. `is_enclosed` is as scope_keeps() takes it. */
int async_add_end(struct async_matcher *matcher, const struct libtrace_event *end,
		  const struct libtrace_event *around, bool is_enclosed);
/* Reports what is left as open or unmatched, unless `stopped`, and frees it. */
int async_finish(struct async_matcher *matcher, bool stopped);

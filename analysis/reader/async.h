/*
 * Joins the two ends of a process's async ranges.
 *
 * A start and its stop share an id and a channel, but may have been recorded by different threads, so they
 * can lie in different chunks and either can come first. The matcher keeps a copy of whichever it meets
 * first until the other comes. What is left at the end is a range that is still open, or an unmatched stop.
 */
#pragma once

#include "analysis/reader/internal.h"

struct async_matcher {
	struct trace *trace;
	libtrace_handler handler;
	void *context;
	uint64_t unmatched;
	void *held; /* a tsearch() tree */
	size_t held_bytes;
	int result;
};

int async_add_end(struct async_matcher *matcher, const struct libtrace_event *end);
/* Reports what is left as open or unmatched, unless `stopped`, and frees it. */
int async_finish(struct async_matcher *matcher, bool stopped);

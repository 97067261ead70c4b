/*
 * Pairs the starts and stops of async ranges for the collector, under the drain lock. A drain meets them ring
 * by ring, and ids may be reused, so they are paired in the order of time once it has met them all. Those
 * whose other end is yet to come stay in a bounded table.
 */
#pragma once

#include "common/buffer.h"

struct async_end {
	uint64_t id;
	uint64_t ns;       /* 0 in a free slot */
	uint32_t sequence; /* of its chunk */
	uint8_t channel;
	bool is_start;
	bool watched; /* a start with the trigger's name */
	bool cut;
};

struct async_ends {
	struct buffer met;  /* by this drain, chunk by chunk */
	size_t asked_count; /* of those, in chunks that have been asked about */
	struct async_end *slots;
};

typedef void (*async_range_handler)(void *context, const struct async_end *start,
				    const struct async_end *stop);

void async_ends_add(struct async_ends *ends, const struct async_end *end);
/* After the last ring of a drain. */
void async_ends_pair(struct async_ends *ends, async_range_handler on_range, void *context);
void async_ends_free(struct async_ends *ends);
/* Ask about chunks oldest first. */
bool async_ends_have_start_in(struct async_ends *ends, uint32_t sequence);

/* A bounded table of the starts and stops whose other end no drain has met yet. Under the drain lock. */
#pragma once

#include "common/basics.h"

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
	struct async_end *slots;
};

/* Takes the other end out of the table if it is there. Otherwise keeps this one, and gives false. */
bool async_ends_try_pair(struct async_ends *ends, const struct async_end *end, struct async_end *other);
bool async_ends_have_start_in(const struct async_ends *ends, uint32_t sequence);

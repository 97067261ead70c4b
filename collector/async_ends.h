/* A bounded table of the starts and stops of async ranges whose other half the collector has not yet met. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct async_half {
	uint64_t id;
	uint64_t ns;       /* 0 in a free slot */
	uint32_t sequence; /* of its chunk */
	uint8_t channel;
	bool is_start;
	bool watched; /* a start with the trigger's name */
	bool cut;
};

struct halves {
	struct async_half *slots;
};

/* Takes the other half out of the table if it is there. Otherwise keeps this one, and gives false. */
bool halves_match(struct halves *halves, const struct async_half *half, struct async_half *other);
bool halves_have_start_in(const struct halves *halves, uint32_t sequence);

/* Some of the names that occurred while another was wanted, to suggest what was meant. */
#pragma once

#include "common/basics.h"

#include <stdatomic.h>

enum {
	SEEN_NAMES_MAX = 1024,
	SEEN_NAME_BYTES = 63
};

struct seen_name {
	_Atomic uint8_t state;
	char text[SEEN_NAME_BYTES];
};

struct seen_names {
	_Atomic(void *) names; /* of struct seen_name; mapped on first use */
};

/* Any thread, without a lock. A name whose place is taken is left out. */
void seen_names_add(struct seen_names *seen, const char *name, size_t size);
/* Writes "; the nearest are 'a', 'b'", or nothing. */
void seen_names_suggest(struct seen_names *seen, const char *wanted, char *text, size_t capacity);

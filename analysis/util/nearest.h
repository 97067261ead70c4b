/* Suggests what was meant by a name that does not occur. */
#pragma once

#include <stddef.h>

enum {
	NEAREST_NAMES = 3,
	NEAREST_TEXT_BYTES = 1024
};

/* Begin with `wanted` set and the rest zero. */
struct nearest {
	const char *wanted;
	struct near_name {
		char *name;
		double likeness;
	} best[NEAREST_NAMES];
	char text[NEAREST_TEXT_BYTES];
};

/* The result does not depend on the order of the offers, or on repeats. */
void nearest_offer(struct nearest *nearest, const char *name);
/* "; the nearest are 'a', 'b'", or empty if nothing is alike. It frees the names, and ends the search. */
const char *nearest_finish(struct nearest *nearest);

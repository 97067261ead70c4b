/* How statistics stay bounded when a program makes up names without end. */
#pragma once

#include "format/ring.h"

#include <stdbool.h>
#include <string.h>

/* Past this many names, digits are folded to '#'; past it again, the rest go under OTHER_NAMES. */
enum {
	SUMMARY_NAMES_MAX = 10000,
	NAME_TEXT_BYTES = 3 * NAME_MAX_BYTES
};

#define OTHER_NAMES "(other names)"

/* Copies at most NAME_TEXT_BYTES and a zero byte, whose address it returns. */
static inline char *put_folded_name(char *out, const char *name, bool fold_digits)
{
	for (size_t left = NAME_TEXT_BYTES; *name && left; left--) {
		size_t digits = fold_digits ? strspn(name, "0123456789") : 0;

		*out++ = (char)(digits ? '#' : *name);
		name += digits ? digits : 1;
	}
	*out = '\0';
	return out;
}

/* Whether a gate may trust a capture. */
#pragma once

#include "libtrace/reader.h"

#define BROKEN_CAPTURE "the capture cannot be judged: %s"

/*
 * Why the capture is broken, as a clause that the caller frees; NULL if it is sound. Call it after a read,
 * which is what finds damage. Filters on names and categories hide no fault.
 */
char *why_broken(struct libtrace_reader *reader);

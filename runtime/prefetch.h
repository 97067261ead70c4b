/* The collector's core read a block's lines last, and fetching one back takes longer than an event. */
#pragma once

#include "format/args.h"

enum {
	CACHE_LINE_BYTES = 64,
	WRITE_AHEAD_BYTES = 1024
};

/* It cannot fault, whatever the address. */
static ALWAYS_INLINE void prefetch_for_writing(const uint8_t *line)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* What nearly every file needs. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NS_PER_SECOND 1000000000ULL
#define NS_PER_MS 1000000ULL

static ALWAYS_INLINE uint64_t load_word(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, 8);
	return value;
}

static ALWAYS_INLINE void store_word(void *bytes, uint64_t value)
{
	memcpy(bytes, &value, 8);
}

/* The size of `text`, cut between characters if it is longer than `limit`. */
static __attribute__((noinline, unused)) size_t text_fit(const char *text, size_t limit)
{
	size_t size = strnlen(text, limit + 1);

	if (size <= limit)
		return size;
	for (size = limit; size > limit - 3 && (text[size] & 0xc0) == 0x80;)
		size--;
	return size;
}

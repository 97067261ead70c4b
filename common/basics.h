/* What nearly every file needs. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NS_PER_SECOND 1000000000ULL
#define NS_PER_MS 1000000ULL

/* Every process pays a page fault for each page that loading and exit touch, so those are kept together. */
#define AT_LOAD __attribute__((section(".text.startup")))
#define TOUCHED_AT_LOAD __attribute__((section(".data")))

/* 1 in libtrace-capture.so, which a running program opens: see runtime/late.h. */
#ifndef LOADED_LATE
#define LOADED_LATE 0
#endif

/*
 * Thread-local storage in the traced process. A preload's is at a fixed place, and costs nothing to reach. A
 * library that is loaded later would take that place from a small reserve, for lack of which another dlopen
 * can fail.
 */
#if LOADED_LATE
#define THREAD_LOCAL __thread
#else
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#endif

/* Puts errno back as it is now, however the block is left: the program must not see ours. */
#define KEEP_ERRNO() const int kept_errno __attribute__((cleanup(restore_errno), unused)) = errno

static ALWAYS_INLINE void restore_errno(const int *kept)
{
	errno = *kept;
}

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

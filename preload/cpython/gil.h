/*
 * Waits for the GIL, seen in the interpreter's calls of the C library. Whichever API has the slots for those
 * calls comes here: `pthread` if it is on, else `python_runtime`. On the program's threads; errno is kept.
 *
 * The GIL is a flag with a mutex and a condition, and a second such pair for forced switches. Those are the
 * only objects of their kind in _PyRuntime, so we need not know its layout. A thread that finds the flag set
 * waits on the condition for 5 ms at a time. Once it has the GIL, it signals the second condition.
 */
#pragma once

#include "common/basics.h"

#include <stdatomic.h>

/* Empty until gil_try_watch(). */
extern struct gil_home {
	_Atomic uintptr_t start;
	_Atomic size_t size;
} gil_home __attribute__((visibility("hidden")));

/* After cpython_find(). False if this interpreter does not tell where its GIL is. */
bool gil_try_watch(void);

static ALWAYS_INLINE bool gil_owns(const void *object)
{
	/* Pairs with gil_try_watch(): whoever sees the size sees the start. */
	size_t size = atomic_load_explicit(&gil_home.size, memory_order_acquire);

	return size && (uintptr_t)object - atomic_load_explicit(&gil_home.start, memory_order_relaxed) < size;
}

/* Before these calls, on a condition that gil_owns(). */
void gil_before_timed_wait(const void *condition);
void gil_before_signal(const void *condition);

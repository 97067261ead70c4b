/*
 * What a child may trust of all that it inherits. A fork can catch any thread anywhere, the forking one too
 * if it forks in a signal handler. So whatever a thread can hold is marked with the generation that took it,
 * or lies in the epoch page, and a child needs nothing of an earlier generation.
 */
#pragma once

#include "common/basics.h"
#include "runtime/epoch.h"

/* At load. */
void fork_watch(void);
/* Whether this image began as the child of a fork(), and not with an exec. */
bool fork_made_this_process(void);
/* False in a child of _Fork or clone: the locks of malloc, threads and the loader may be held for good. */
bool fork_spared_libc(void);
/* False too if the fork caught the loader adding or removing an object: dlopen() and new threads may abort.
 */
bool fork_spared_loader(void);

uint32_t fork_begin_generation(void);

/* Never 0, and never that of a process from which this one was forked. It keeps errno. */
static inline uint32_t fork_generation(void)
{
	uint32_t generation = atomic_load_explicit(&epoch_page.generation, memory_order_relaxed);

	return LIKELY(generation) ? generation : fork_begin_generation();
}

/* A child does not inherit this shared mapping, but may still write to its place. Returns where it now is. */
void *fork_withhold(void *mapping, size_t bytes);

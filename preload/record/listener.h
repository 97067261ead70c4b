/*
 * In a process that has the preload, annotations go to libtrace.so, also during libtrace.capture(). So the
 * capture's library listens, and is told of each event of the category `user`. Any thread.
 */
#pragma once

#include "common/categories.h"
#include "format/entry.h"

#include <stdatomic.h>

/* The two libraries may be of different releases. Raise it when anything that they hand over changes. */
#define LISTENER_VERSION 1

struct listener {
	uint32_t version;
	void (*record)(const struct entry *entry);
	/* See tasks.h. */
	void (*hear_of_tasks)(uint64_t open, const void *const *running);
	void (*adopt_next)(uint8_t channel, uint64_t id);
	void (*forget_running)(void);
};

/* While there is one, that category has no fast path. It is never unloaded. */
extern _Atomic(const struct listener *) listener __attribute__((visibility("hidden")));

static inline const struct listener *listener_to(uint8_t channel)
{
	/* Pairs with libtrace_listen(). */
	return !LOADED_LATE && channel == CATEGORY_USER ? atomic_load(&listener) : NULL;
}

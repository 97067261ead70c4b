/*
 * The instrumented functions that a thread is in. A longjmp skips their exit hooks, and so does an exception
 * in code that Clang has built. Each hook therefore looks at the stack, to see which of them are gone.
 */
#pragma once

#include "common/basics.h"

/* One call of a hook. */
struct frame {
	const void *function;
	const void *caller; /* the return address; an inlined function has that of the function around it */
	const void *hook_site; /* where the hook returns to */
	const uintptr_t *sp;   /* the stack pointer there */
	uint32_t depth;        /* of the channel, outside the function's range */
};

/* Both first end the ranges of functions that are gone. */
void frames_enter(struct frame *entered);
void frames_leave(const struct frame *left);

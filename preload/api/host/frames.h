/*
 * The instrumented functions that a thread is in. A longjmp skips their exit hooks, and so does an exception
 * in code that Clang has built. They end when jumps.c sees that happen, or else when a hook finds them gone
 * from the stack.
 */
#pragma once

#include "common/basics.h"

/* The stack pointer at the call of this function, which must keep nothing else on the stack. */
#if defined(__clang__) && defined(__aarch64__)
#define CALLER_SP ((const void *)((const char *)__builtin_frame_address(0) + 16))
#else
#define CALLER_SP ((const void *)__builtin_dwarf_cfa())
#endif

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
/* The thread is about to go on in the frame at `sp`. */
void frames_jump(const uintptr_t *sp);
/* The frame at `sp` has caught an exception. The rest is for try_block_survivors(). */
void frames_catch(const uintptr_t *sp, const void *exception, const void *catch_site);

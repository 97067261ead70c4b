/*
 * Greenlets take turns on a thread, each with calls of its own, and no event tells of a switch. So once their
 * module is loaded, we ask at each call which one runs. The main greenlet's functions are the thread's
 * ranges. Another's are those of a task: they last from call to return, and need not nest with the thread's.
 *
 * All of these need the GIL, and keep errno and the exception.
 */
#pragma once

#include "preload/api/python/code.h"

#include <stdatomic.h>

extern _Atomic(py_object *) greenlet_getcurrent __attribute__((visibility("hidden")));

static ALWAYS_INLINE bool greenlets_are_loaded(void)
{
	return atomic_load_explicit(&greenlet_getcurrent, memory_order_relaxed);
}

/* As we attach, and after each import. */
void greenlets_look_for(void);
/* What tells the running greenlet from the others. NULL if it is the thread's main one, or there are none. */
const void *greenlet_unless_main(void);
/* With `hides_calls`, nothing is recorded of this greenlet until the function leaves. */
void greenlet_enter(const void *greenlet, const struct function *function, bool hides_calls);
void greenlet_leave(const void *greenlet, const struct function *function);

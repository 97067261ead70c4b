/*
 * Calls as ranges, on the thread that makes them, with the GIL. A generator or a coroutine enters each time
 * that it is resumed, and leaves each time that it yields.
 *
 * The thread lists the functions whose ranges it has open. A function may leave that never entered: it was
 * running when we attached or when the process forked, or a debugger raised before we were told of it.
 */
#pragma once

#include "preload/api/python/code.h"
#include "preload/api/python/greenlets.h"
#include "preload/record/event.h"

extern bool calls_show_imports __attribute__((visibility("hidden")));
/* How many imports the thread's main greenlet is in, unless they are shown. */
extern THREAD_LOCAL uint32_t calls_import_depth __attribute__((visibility("hidden")));

/* Both keep errno and the exception. */
void call_enter_generally(const struct function *function);
void call_leave_generally(const struct function *function);

static ALWAYS_INLINE bool call_is_plain(const struct function *function)
{
	return LIKELY(!function->is_import) && LIKELY(!calls_import_depth) && LIKELY(!greenlets_are_loaded());
}

static ALWAYS_INLINE bool call_try_push(const struct function *function)
{
	size_t size = function->text_bytes;
	struct fast_path path;
	uint8_t *out;

	if (!fast_path_enter(&path, CATEGORY_PYTHON, 16 + size + FUNCTION_TEXT_STEP))
		return false;
	out = (uint8_t *)path.block + path.used + 16;
	for (size_t done = 0; done < size; done += FUNCTION_TEXT_STEP) {
		prefetch_for_writing(out + done + WRITE_AHEAD_BYTES);
		memcpy(out + done, function->text + done, FUNCTION_TEXT_STEP);
	}
	return fast_path_push(&path, NULL, size);
}

static ALWAYS_INLINE void call_remember(struct producer *self, const struct function *function)
{
	const struct function **place = producer_list_add(self, LIST_PYTHON, sizeof(void *));

	if (LIKELY(place))
		*place = function;
}

static ALWAYS_INLINE void call_enter(const struct function *function)
{
	if (call_is_plain(function) && LIKELY(call_try_push(function)))
		call_remember(this_thread.producer, function);
	else
		call_enter_generally(function);
}

static ALWAYS_INLINE void call_leave(const struct function *function)
{
	struct buffer *open = LIKELY(this_thread.idle) ? &this_thread.idle->ring.lists[LIST_PYTHON] : NULL;

	if (call_is_plain(function) && LIKELY(open) && LIKELY(open->size) &&
	    LIKELY(((const struct function **)(open->bytes + open->size))[-1] == function) &&
	    LIKELY(event_try_pop(CATEGORY_PYTHON)))
		open->size -= sizeof(void *);
	else
		call_leave_generally(function);
}

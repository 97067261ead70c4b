/*
 * A child of vfork() writes to its parent's memory, ring included, so its calls must not be recorded. Asking
 * the kernel at every call would cost too much, so a thread notes when it may have such a child.
 */
#pragma once

#include "preload/hook/slots.h"
#include "runtime/identity.h"

enum sharing {
	SHARING_NONE,
	SHARING_UNTIL_RETURN,
	SHARING_FOR_GOOD /* a child of clone() runs beside it, with the same thread-local storage */
};

extern THREAD_LOCAL uint8_t thread_sharing __attribute__((visibility("hidden")));

static ALWAYS_INLINE bool is_sharing_child(void)
{
	if (LIKELY(!thread_sharing))
		return false;
	if (identity_is_vfork_child())
		return true;
	if (thread_sharing == SHARING_UNTIL_RETURN)
		thread_sharing = SHARING_NONE;
	return false;
}

/* Before the call. */
void sharing_note_clone(int flags);
/* The entry for the first or the second of vfork's targets. */
function vfork_entry(const struct slot_target targets[2], size_t place);

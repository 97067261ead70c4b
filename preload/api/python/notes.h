/*
 * A note for each code object, found by its address. It goes when the code does, so no other code inherits
 * it.
 *
 * Python has a place for such notes, co_extra. But once code has one there, Python calls every other tool's
 * free function for that code too, with NULL, and not all of them survive it.
 */
#pragma once

#include "common/basics.h"
#include "preload/cpython/cpython.h"

#include <stdatomic.h>

enum {
	NOTE_BUCKET_BITS = 16
};

/* A place stays in its chain for good, and is used again. So a reader needs no lock, even without a GIL. */
struct note_place {
	_Atomic(py_object *) code; /* NULL if the place is free */
	const struct function *function;
	uint64_t choice;
	struct note_place *next;
};

extern struct notes {
	_Atomic(struct note_place *) *buckets;
	uint64_t choice; /* if LOADED_LATE: captures that choose other modules need other notes */
} notes __attribute__((visibility("hidden")));

/* Stands for all code that is neither chosen nor an import. */
extern const struct function function_ignored __attribute__((visibility("hidden")));

/* All need the GIL. */
bool notes_try_prepare(uint64_t choice);
/* Takes the function, which may be NULL. Returns the code's note, and never NULL. */
const struct function *note_keep(py_object *code, const struct function *function);

static ALWAYS_INLINE _Atomic(struct note_place *) *note_bucket(const py_object *code)
{
	return &notes.buckets[(uintptr_t)code * 0x9e3779b97f4a7c15ULL >> (64 - NOTE_BUCKET_BITS)];
}

/* NULL if it has none. Both loads pair with note_keep(). */
static ALWAYS_INLINE const struct function *note_of(const py_object *code)
{
	const struct note_place *place = atomic_load_explicit(note_bucket(code), memory_order_acquire);

	for (; LIKELY(place); place = place->next)
		if (LIKELY(atomic_load_explicit(&place->code, memory_order_acquire) == code) &&
		    (!LOADED_LATE || place->choice == notes.choice))
			return place->function;
	return NULL;
}

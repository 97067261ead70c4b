#include "preload/api/python/notes.h"

#include "common/buffer.h"
#include "preload/api/python/code.h"
#include "preload/api/python/objects.h"
#include "runtime/say.h"

struct notes notes;
const struct function function_ignored;
static void (*deallocate_code)(py_object *);

static void function_free(const struct function *function)
{
	if (function != &function_ignored)
		py.PyMem_RawFree((void *)function);
}

/* Any thread of any interpreter. No other has this code any more. */
static void forget_and_deallocate(py_object *code)
{
	for (struct note_place *place = atomic_load(note_bucket(code)); place; place = place->next) {
		if (atomic_load(&place->code) == code) {
			function_free(place->function);
			/* Pairs with free_place_for(). */
			atomic_store(&place->code, NULL);
		}
	}
	deallocate_code(code);
}

/* The type is static, so this outlasts a capture, and an interpreter that is started anew. */
bool notes_try_prepare(uint64_t choice)
{
	struct py_type *type =
		(void *)((char *)py.PyCode_Type + number_attribute(py.PyBaseObject_Type, "__basicsize__"));

	notes.choice = choice;
	if (notes.buckets)
		return true;
	if (type->object_bytes != number_attribute(py.PyCode_Type, "__basicsize__") ||
	    !(notes.buckets = memory_map(sizeof(*notes.buckets) << NOTE_BUCKET_BITS)))
		return false;
	deallocate_code = type->deallocate;
	/* Without a GIL, another thread may call it at once, and must find what is set above. */
	__atomic_store_n(&type->deallocate, forget_and_deallocate, __ATOMIC_RELEASE);
	return true;
}

/* It takes the spare if the chain has no free place. */
static struct note_place *free_place_for(const py_object *code, struct note_place **spare)
{
	struct note_place *first = atomic_load(note_bucket(code));
	struct note_place *place = first;

	while (place && atomic_load(&place->code))
		place = place->next;
	if (!place && (place = *spare)) {
		*spare = NULL;
		place->next = first;
		atomic_store(note_bucket(code), place);
	}
	return place;
}

/*
 * Without a GIL, two threads may have described the same code, and the first one wins. The holder waits for
 * nothing, and a fork stops the other threads elsewhere.
 */
const struct function *note_keep(py_object *code, const struct function *function)
{
	static atomic_flag is_held;
	struct note_place *spare = py.PyMem_RawCalloc(1, sizeof(*spare));
	struct note_place *place;
	const struct function *kept;

	while (atomic_flag_test_and_set(&is_held))
		;
	kept = note_of(code);
	if (!kept && function && (place = free_place_for(code, &spare))) {
		place->function = kept = function;
		place->choice = notes.choice;
		atomic_store(&place->code, code);
	}
	atomic_flag_clear(&is_held);
	py.PyMem_RawFree(spare);
	if (kept != function)
		function_free(function);
	if (!kept)
		say_once("there is no memory to name a Python function, so its calls are not recorded");
	return kept ?: &function_ignored;
}

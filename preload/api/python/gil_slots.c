/* The way to cpython/gil.h while `pthread` is off. Only the interpreter's own slots are rebound. */
#include "preload/cpython/gil.h"
#include "preload/hook/binding.h"
#include "preload/hook/slots.h"

#define DEFINE_WRAPPER(symbol, type, parameters, before)         \
	SLOT_WRAPPER(symbol, type, parameters)                   \
	{                                                        \
		if (gil_owns(condition))                         \
			before(condition);                       \
		return SLOT_REAL(symbol)(ARGUMENTS(parameters)); \
	}

GIL_SLOTS(DECLARE_SLOT)
GIL_SLOTS(DEFINE_WRAPPER)

static bool is_in_interpreter(struct slot_found *slot)
{
	return binding_in(slot->object, "PyEval_SaveThread", NULL);
}

DEFINE_SLOTS(gil, GIL_SLOTS, 2, .accept = is_in_interpreter)

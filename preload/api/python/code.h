/*
 * What we know of each code object. It is worked out at the first call and kept in the object's own place for
 * tools, so it goes when the code does, and no other code can inherit it with the address.
 */
#pragma once

#include "common/basics.h"
#include "preload/cpython/cpython.h"

enum {
	FUNCTION_TEXT_STEP = 32
};

struct function {
	bool is_import; /* one of importlib's, inside which modules are run */
	bool has_two_arguments;
	uint16_t flags;      /* of co_flags */
	uint16_t text_bytes; /* 0 if it is not chosen */
	char text[];         /* see format/python_name.h; it may be read in whole steps */
};

extern struct code_notes {
	int (*get)(py_object *code, ssize_t index, void **note);
	int (*set)(py_object *code, ssize_t index, void *note);
	ssize_t index;
} code_notes __attribute__((visibility("hidden")));
/* Stands for all code that is neither chosen nor an import. */
extern const struct function function_ignored __attribute__((visibility("hidden")));

/* All need the GIL. False if the interpreter has no place left. */
bool code_try_prepare(void);
/* For code that has no note yet. Never NULL. It keeps errno and the exception. */
const struct function *code_describe(py_object *code, py_object *globals);

static ALWAYS_INLINE const struct function *code_note(py_object *code)
{
	void *note = NULL;

	code_notes.get(code, code_notes.index, &note);
	return note;
}

/* What we know of each code object. It is worked out at the first call, and kept as its note. */
#pragma once

#include "preload/api/python/notes.h"

enum {
	FUNCTION_TEXT_STEP = 32
};

struct function {
	bool is_import;      /* one of importlib's, inside which modules are run */
	uint16_t flags;      /* of co_flags */
	uint16_t text_bytes; /* 0 if it is not chosen */
	char text[];         /* see format/python_name.h; it may be read in whole steps */
};

/* For code that has no note yet, with the GIL. Never NULL. It keeps errno and the exception. */
const struct function *code_describe(py_object *code, py_object *globals);

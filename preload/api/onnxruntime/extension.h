/*
 * The methods of the class InferenceSession in Python's extension. Each stays the object that it was, with
 * its name and documentation: only the C function behind it is replaced. Callers hold the GIL.
 */
#pragma once

#include "preload/cpython/cpython.h"

/* clang-format off */
/*	  constant         attribute                      what leads from there to the function */
#define METHOD_TABLE(X) \
	X(CREATE,          "__init__",                    "__func__") \
	X(INITIALIZE,      "initialize_session",          "__func__") \
	X(RUN,             "run",                         "__func__") \
	X(RUN_VALUES,      "run_with_ort_values",         "__func__") \
	X(RUN_VECTOR,      "run_with_ortvaluevector",     "__func__") \
	X(RUN_BINDING,     "run_with_iobinding",          "__func__") \
	X(RUN_ASYNC,       "run_async",                   "__func__") \
	X(END_PROFILE,     "end_profiling",               "__func__") \
	X(PROFILE_START,   "get_profiling_start_time_ns", "fget") \
	X(OPTIONS,         "session_options",             "fget")
/* clang-format on */

enum method {
#define X(constant, ...) METHOD_##constant,
	METHOD_TABLE(X)
#undef X
	METHOD_COUNT
};

enum {
	METHOD_ARGUMENTS_MAX = 8
};

/* A call with positional arguments alone, of which the first is the session. */
struct method_call {
	enum method method;
	size_t count;
	py_object *arguments[METHOD_ARGUMENTS_MAX];
	py_object *tuple; /* of the arguments, if there is one */
};

py_object *method_forward(const struct method_call *call);
/* Frees a session's object. */
void extension_deallocate(py_object *object);
/* Whether a session's methods may still be called as it is freed. Those of a subclass's object may not. */
bool extension_can_revive(py_object *object);

/* If LOADED_LATE. The wrappers stay after the capture, since they must see its sessions freed. */
void extension_wrap_imported(py_object *module);

/* methods.c: the wrappers. */
py_object *method_wrap(struct method_call *call);
void method_deallocate(py_object *object);
/* If LOADED_LATE, before the capture ends: records the nodes of its sessions. */
void methods_end_profiles(void);

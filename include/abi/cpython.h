/*
 * What we use of CPython's C API, 3.9 to 3.14. Objects are opaque, because their header differs in a
 * free-threaded build: references are counted by calls.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct py_object py_object;

enum {
	PY_METH_VARARGS = 1,
	PY_METH_KEYWORDS = 2,
	PY_METH_NOARGS = 4,
	PY_METH_O = 8,
	PY_METH_FASTCALL = 0x80
};

struct py_method {
	const char *name;
	void (*function)(void);
	int flags;
	const char *documentation;
};

/* PyImport_Inittab points to a table of these, up to one without a name. */
struct py_built_in {
	const char *name;
	py_object *(*make)(void);
};

/* Every version has these. In alphabetical order. */
/* clang-format off */
#define CPYTHON_FUNCTIONS(X) \
	X(PyCFunction_NewEx, py_object *, (struct py_method *, py_object *self, py_object *module)) \
	X(PyDict_GetItemString, py_object *, (py_object *, const char *)) \
	X(PyDict_SetItemString, int, (py_object *, const char *, py_object *)) \
	X(PyErr_Clear, void, (void)) \
	X(PyErr_Fetch, void, (py_object **type, py_object **value, py_object **traceback)) \
	X(PyErr_Occurred, py_object *, (void)) \
	X(PyErr_Restore, void, (py_object *type, py_object *value, py_object *traceback)) \
	X(PyImport_ImportModule, py_object *, (const char *)) \
	X(PyInterpreterState_Get, void *, (void)) \
	X(PyInterpreterState_GetDict, py_object *, (void *interpreter)) \
	X(PyInterpreterState_Head, void *, (void)) \
	X(PyInterpreterState_Main, void *, (void)) \
	X(PyLong_AsLong, long, (py_object *)) \
	X(PyObject_CallFunction, py_object *, (py_object *, const char *format, ...)) \
	X(PyObject_CallMethod, py_object *, (py_object *, const char *name, const char *format, ...)) \
	X(PyObject_GetAttrString, py_object *, (py_object *, const char *)) \
	X(PyObject_SetAttrString, int, (py_object *, const char *, py_object *)) \
	X(PyThreadState_Get, void *, (void)) \
	X(PyUnicode_AsUTF8AndSize, const char *, (py_object *, ssize_t *size)) \
	X(Py_AddPendingCall, int, (int (*)(void *), void *)) \
	X(Py_BuildValue, py_object *, (const char *format, ...)) \
	X(Py_DecRef, void, (py_object *)) \
	X(Py_GetVersion, const char *, (void)) \
	X(Py_IncRef, void, (py_object *)) \
	X(Py_IsInitialized, int, (void)) \

/* Objects, by their symbols. */
#define CPYTHON_OBJECTS(X) \
	X(PyImport_Inittab) \
	X(_Py_NoneStruct) \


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

/* A module's definition, after the object's header. Its slots go up to one whose number is 0. */
struct py_module_definition {
	void *base[3];
	const char *name;
	const char *documentation;
	ssize_t state_bytes;
	struct py_method *methods;
	struct py_slot *slots;
};

/* The start of a type, after the object's header. */
struct py_type {
	ssize_t size;
	const char *name;
	ssize_t object_bytes;
	ssize_t item_bytes;
	void (*deallocate)(py_object *);
};

/* PyImport_Inittab points to a table of these, up to one without a name. */
struct py_built_in {
	const char *name;
	py_object *(*make)(void);
};

/* Room for the header of an object of ours. A free-threaded build's takes all of it, and others' half. */
struct py_header {
	void *words[4];
};

enum {
	PY_T_OBJECT = 6, /* reads as None if it is NULL */
	PY_T_ULONG = 12,
	PY_READ_ONLY = 1,
	PY_MOD_EXEC = 2,
	PY_TP_DEALLOC = 52,
	PY_TP_MEMBERS = 72,
	PY_CO_OPTIMIZED = 1,
	PY_CO_GENERATOR = 0x20,
	PY_CO_COROUTINE = 0x80,
	PY_CO_ASYNC_GENERATOR = 0x200,
	PY_CO_RESUMABLE = PY_CO_GENERATOR | PY_CO_COROUTINE | PY_CO_ASYNC_GENERATOR
};

struct py_critical_section {
	void *words[2];
};

struct py_member {
	const char *name;
	int type;
	ssize_t offset;
	int flags;
	const char *documentation;
};

struct py_slot {
	int number;
	void *value;
};

struct py_type_spec {
	const char *name;
	int size;
	int item_size;
	unsigned flags;
	struct py_slot *slots;
};

/* Private: what 3.11 gives its function for evaluating frames. */
struct py_frame_3_11 {
	py_object *function;
	py_object *globals;
	py_object *builtins;
	py_object *locals;
	py_object *code;
	py_object *frame_object;
	void *previous;
	void *instruction;
	int stack_top;
	char is_entry;
	char owner;
};

enum {
	PY_FRAME_OWNED_BY_GENERATOR = 1
};

/* Every version has these. In alphabetical order. */
/* clang-format off */
#define CPYTHON_FUNCTIONS(X) \
	X(PyByteArray_AsString, char *, (py_object *)) \
	X(PyByteArray_FromStringAndSize, py_object *, (const char *, ssize_t)) \
	X(PyByteArray_Resize, int, (py_object *, ssize_t)) \
	X(PyByteArray_Size, ssize_t, (py_object *)) \
	X(PyBytes_AsString, char *, (py_object *)) \
	X(PyBytes_FromFormat, py_object *, (const char *format, ...)) \
	X(PyBytes_FromStringAndSize, py_object *, (const char *, ssize_t)) \
	X(PyBytes_Size, ssize_t, (py_object *)) \
	X(PyCFunction_GetFunction, void *, (py_object *)) \
	X(PyCFunction_GetSelf, py_object *, (py_object *)) \
	X(PyCFunction_NewEx, py_object *, (struct py_method *, py_object *self, py_object *module)) \
	X(PyCallable_Check, int, (py_object *)) \
	X(PyCapsule_GetPointer, void *, (py_object *, const char *name)) \
	X(PyCapsule_New, py_object *, (void *, const char *name, void (*on_free)(py_object *))) \
	X(PyContextVar_Get, int, (py_object *, py_object *otherwise, py_object **value)) \
	X(PyContextVar_Set, py_object *, (py_object *, py_object *value)) \
	X(PyContext_Enter, int, (py_object *)) \
	X(PyContext_Exit, int, (py_object *)) \
	X(PyContext_New, py_object *, (void)) \
	X(PyDescr_NewMethod, py_object *, (py_object *type, struct py_method *)) \
	X(PyDict_DelItem, int, (py_object *, py_object *key)) \
	X(PyDict_DelItemString, int, (py_object *, const char *)) \
	X(PyDict_GetItem, py_object *, (py_object *, py_object *key)) \
	X(PyDict_GetItemString, py_object *, (py_object *, const char *)) \
	X(PyDict_New, py_object *, (void)) \
	X(PyDict_Next, int, (py_object *, ssize_t *place, py_object **key, py_object **value)) \
	X(PyDict_SetItem, int, (py_object *, py_object *key, py_object *)) \
	X(PyDict_SetItemString, int, (py_object *, const char *, py_object *)) \
	X(PyDict_Size, ssize_t, (py_object *)) \
	X(PyErr_Clear, void, (void)) \
	X(PyErr_Fetch, void, (py_object **type, py_object **value, py_object **traceback)) \
	X(PyErr_NoMemory, py_object *, (void)) \
	X(PyErr_Occurred, py_object *, (void)) \
	X(PyErr_Restore, void, (py_object *type, py_object *value, py_object *traceback)) \
	X(PyEval_GetFrame, py_object *, (void)) \
	X(PyEval_GetGlobals, py_object *, (void)) \
	X(PyEval_RestoreThread, void, (void *thread)) \
	X(PyEval_SaveThread, void *, (void)) \
	X(PyFloat_AsDouble, double, (py_object *)) \
	X(PyFrame_GetCode, py_object *, (py_object *)) \
	X(PyImport_GetModuleDict, py_object *, (void)) \
	X(PyImport_ImportModule, py_object *, (const char *)) \
	X(PyInstanceMethod_New, py_object *, (py_object *)) \
	X(PyInterpreterState_Get, void *, (void)) \
	X(PyInterpreterState_GetDict, py_object *, (void *interpreter)) \
	X(PyInterpreterState_Head, void *, (void)) \
	X(PyInterpreterState_Main, void *, (void)) \
	X(PyList_Append, int, (py_object *, py_object *)) \
	X(PyList_GetItem, py_object *, (py_object *, ssize_t)) \
	X(PyList_GetSlice, py_object *, (py_object *, ssize_t from, ssize_t to)) \
	X(PyList_SetSlice, int, (py_object *, ssize_t from, ssize_t to, py_object *items)) \
	X(PyList_Size, ssize_t, (py_object *)) \
	X(PyLong_AsLong, long, (py_object *)) \
	X(PyLong_AsLongLongAndOverflow, long long, (py_object *, int *overflow)) \
	X(PyLong_AsUnsignedLongLong, unsigned long long, (py_object *)) \
	X(PyLong_AsVoidPtr, void *, (py_object *)) \
	X(PyLong_FromUnsignedLongLong, py_object *, (unsigned long long)) \
	X(PyLong_FromVoidPtr, py_object *, (void *)) \
	X(PyMem_RawCalloc, void *, (size_t count, size_t size)) \
	X(PyMem_RawFree, void, (void *)) \
	X(PyModule_GetDict, py_object *, (py_object *)) \
	X(PyObject_Call, py_object *, (py_object *, py_object *arguments, py_object *keywords)) \
	X(PyObject_CallFunction, py_object *, (py_object *, const char *format, ...)) \
	X(PyObject_CallFunctionObjArgs, py_object *, (py_object *, ...)) \
	X(PyObject_CallMethod, py_object *, (py_object *, const char *name, const char *format, ...)) \
	X(PyObject_CallNoArgs, py_object *, (py_object *)) \
	X(PyObject_Free, void, (void *)) \
	X(PyObject_GenericGetDict, py_object *, (py_object *, void *context)) \
	X(PyObject_GetAttrString, py_object *, (py_object *, const char *)) \
	X(PyObject_Init, py_object *, (py_object *, py_object *type)) \
	X(PyObject_Malloc, void *, (size_t)) \
	X(PyObject_SetAttrString, int, (py_object *, const char *, py_object *)) \
	X(PyObject_Type, py_object *, (py_object *)) \
	X(PySys_GetObject, py_object *, (const char *)) \
	X(PyThreadState_Get, void *, (void)) \
	X(PyThreadState_GetDict, py_object *, (void)) \
	X(PyTuple_GetItem, py_object *, (py_object *, ssize_t)) \
	X(PyTuple_New, py_object *, (ssize_t)) \
	X(PyTuple_SetItem, int, (py_object *, ssize_t, py_object *)) \
	X(PyTuple_Size, ssize_t, (py_object *)) \
	X(PyType_FromSpec, py_object *, (struct py_type_spec *)) \
	X(PyType_GetSlot, void *, (py_object *, int slot)) \
	X(PyUnicode_AsEncodedString, py_object *, (py_object *, const char *encoding, const char *errors)) \
	X(PyUnicode_AsUTF8AndSize, const char *, (py_object *, ssize_t *size)) \
	X(PyUnicode_CompareWithASCIIString, int, (py_object *, const char *)) \
	X(PyWeakref_NewRef, py_object *, (py_object *, py_object *callback)) \
	X(Py_AddPendingCall, int, (int (*)(void *), void *)) \
	X(Py_BuildValue, py_object *, (const char *format, ...)) \
	X(Py_DecRef, void, (py_object *)) \
	X(Py_GetVersion, const char *, (void)) \
	X(Py_IncRef, void, (py_object *)) \
	X(Py_IsInitialized, int, (void)) \
	X(_PyObject_New, py_object *, (py_object *type)) \

/* Objects, by their symbols. */
#define CPYTHON_OBJECTS(X) \
	X(PyBaseObject_Type) \
	X(PyCode_Type) \
	X(PyExc_TypeError) \
	X(PyFunction_Type) \
	X(PyImport_Inittab) \
	X(PyModuleDef_Type) \
	X(PyType_Type) \
	X(_Py_FalseStruct) \
	X(_Py_NoneStruct) \
	X(_Py_TrueStruct) \


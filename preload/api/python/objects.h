/* Python's objects, for a thread that holds the GIL. NULL stands for a failure, and is passed on. */
#pragma once

#include "preload/cpython/cpython.h"

static inline void object_release(py_object **object)
{
	py.Py_DecRef(*object);
}

/* A reference that is given up at the end of its scope. */
#define OWNED __attribute__((cleanup(object_release)))

struct exception {
	py_object *type;
	py_object *value;
	py_object *traceback;
};

static inline struct exception exception_take(void)
{
	struct exception taken;

	py.PyErr_Fetch(&taken.type, &taken.value, &taken.traceback);
	return taken;
}

static inline void exception_put_back(struct exception *taken)
{
	py.PyErr_Restore(taken->type, taken->value, taken->traceback);
}

/* Sets the program's exception aside until the end of the scope, where it replaces any of ours. */
#define KEEP_EXCEPTION()                                                                       \
	struct exception kept_exception __attribute__((cleanup(exception_put_back), unused)) = \
		exception_take()

static inline py_object *unless_failed(py_object *result)
{
	if (!result)
		py.PyErr_Clear();
	return result;
}

static inline py_object *attribute_of(py_object *object, const char *name)
{
	return object ? unless_failed(py.PyObject_GetAttrString(object, name)) : NULL;
}

static inline long number_attribute(py_object *object, const char *name)
{
	OWNED py_object *number = attribute_of(object, name);

	return number ? py.PyLong_AsLong(number) : 0;
}

/* A string's bytes. A file's name may hold surrogates, which have no UTF-8. */
static inline py_object *utf8_of(py_object *string)
{
	return string ? unless_failed(py.PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass")) : NULL;
}

static inline py_object *utf8_attribute(py_object *object, const char *name)
{
	OWNED py_object *string = attribute_of(object, name);

	return utf8_of(string);
}

static inline const char *text_of(py_object *bytes)
{
	return bytes ? py.PyBytes_AsString(bytes) : "";
}

/* Borrowed. It imports nothing, and wakes no lazy module. */
static inline py_object *loaded_module_member(const char *module_name, const char *name)
{
	py_object *modules = py.PySys_GetObject("modules");
	py_object *module = modules ? py.PyDict_GetItemString(modules, module_name) : NULL;
	py_object *members = module ? unless_failed(py.PyModule_GetDict(module)) : NULL;

	return members ? py.PyDict_GetItemString(members, name) : NULL;
}

#include "preload/api/python/subscripts.h"

#include "preload/api/python/objects.h"

#include <stdint.h>

/* The version is a function's last member. */
static size_t version_offset;

void subscripts_expose(py_object *function)
{
	static uint32_t given;
	uint32_t *version = (uint32_t *)((char *)function + version_offset);

	/* Python's own count upwards from 1. */
	if (*version <= UINT16_MAX)
		*version = 1U << 31 | given++;
}

static void expose_if_function(py_object *member)
{
	OWNED py_object *type = member ? py.PyObject_Type(member) : NULL;

	if (type && type == py.PyFunction_Type)
		subscripts_expose(member);
}

void subscripts_expose_among(py_object *members)
{
	KEEP_EXCEPTION();

	if (members)
		expose_if_function(py.PyDict_GetItemString(members, "__getitem__"));
}

/* It goes by type's own methods, so that no metaclass of the program's is run. */
static void expose_from(py_object *class)
{
	OWNED py_object *members = unless_failed(py.PyObject_GenericGetDict(class, NULL));
	OWNED py_object *heirs =
		unless_failed(py.PyObject_CallMethod(py.PyType_Type, "__subclasses__", "(O)", class));

	subscripts_expose_among(members);
	for (ssize_t i = 0, count = heirs ? py.PyList_Size(heirs) : 0; i < count; i++)
		expose_from(py.PyList_GetItem(heirs, i));
}

void subscripts_prepare(void)
{
	version_offset = (size_t)number_attribute(py.PyFunction_Type, "__basicsize__") - sizeof(void *);
	if (py.Py_IsInitialized())
		expose_from(py.PyBaseObject_Type);
}

/* Python's names and values as ours, and the events that are no more than that: marks and counters. */
#include "preload/api/python_package/package.h"

/* NULL, with no exception, unless the object is plain text. */
static const char *text_of(py_object *object)
{
	const char *text;
	ssize_t size;

	if (type_of(object) != package.str_type)
		return NULL;
	text = py.PyUnicode_AsUTF8AndSize(object, &size);
	if (!text)
		py.PyErr_Clear();
	return text && strlen(text) == (size_t)size ? text : NULL;
}

py_object *plain_text(py_object *object, const char **text)
{
	*text = text_of(object);
	if (LIKELY(*text))
		return retained(object);
	object = py.PyObject_CallFunctionObjArgs(package.plain_text, object, NULL);
	*text = object ? text_of(object) : NULL;
	return object;
}

static bool try_read_integer(py_object *integer, struct arg *arg)
{
	int overflow;

	arg->bits = (uint64_t)py.PyLong_AsLongLongAndOverflow(integer, &overflow);
	arg->type = type_of(integer) == package.bool_type ? ARG_BOOL : overflow ? ARG_UNSIGNED : ARG_SIGNED;
	if (LIKELY(!overflow))
		return true;
	arg->bits = py.PyLong_AsUnsignedLongLong(integer);
	if (!py.PyErr_Occurred())
		return true;
	py.PyErr_Clear();
	return false;
}

/* False unless the value is plain. It runs none of the program's code. */
static bool try_read(py_object *value, struct arg *arg)
{
	double real;

	if (type_of(value) == package.int_type || type_of(value) == package.bool_type)
		return try_read_integer(value, arg);
	if (type_of(value) != package.float_type) {
		arg->type = ARG_STRING;
		arg->text = text_of(value);
		return arg->text;
	}
	real = py.PyFloat_AsDouble(value);
	arg->type = ARG_DOUBLE;
	memcpy(&arg->bits, &real, sizeof(real));
	return true;
}

bool values_add(py_object *dictionary, py_object *key, py_object *value)
{
	struct arg arg;
	bool is_added;

	key = plain_text(key, &arg.key);
	if (!key)
		return false;
	value = try_read(value, &arg) ? retained(value)
				      : py.PyObject_CallFunctionObjArgs(package.plain_value, value, NULL);
	is_added = value && !py.PyDict_SetItem(dictionary, key, value);
	py.Py_DecRef(key);
	py.Py_DecRef(value);
	return is_added;
}

py_object *values_made_plain(py_object *dictionary)
{
	py_object *plain = py.PyDict_New(), *key, *value;

	for (ssize_t place = 0; plain && py.PyDict_Next(dictionary, &place, &key, &value);)
		if (!values_add(plain, key, value)) {
			py.Py_DecRef(plain);
			return NULL;
		}
	return plain;
}

/* False if an item was left out because it is not plain. */
static bool try_read_all(py_object *dictionary, struct values *values)
{
	py_object *key, *value;
	ssize_t place = 0;

	for (values->count = 0; dictionary && values->count < COUNT_OF(values->args) &&
				py.PyDict_Next(dictionary, &place, &key, &value);
	     values->count++) {
		struct arg *arg = &values->args[values->count];

		*arg = (struct arg){.key = text_of(key)};
		if (!arg->key || !try_read(value, arg))
			return false;
	}
	return true;
}

static struct annotated event_of(unsigned kind, const char *name, const struct values *values)
{
	return (struct annotated){kind, CATEGORY_USER, package.site, name, values->args, values->count};
}

struct annotated event_with(unsigned kind, const char *name, py_object *dictionary, struct values *values)
{
	try_read_all(dictionary, values);
	return event_of(kind, name, values);
}

/* emit(is_counter, name, values) */
py_object *native_emit(py_object *module, py_object *const *arguments, ssize_t count)
{
	unsigned kind = py.PyLong_AsLong(arguments[0]) ? RECORD_COUNTER : RECORD_MARK;
	py_object *name, *plain = NULL;
	struct values values;
	const char *text;

	name = plain_text(arguments[1], &text);
	if (!name)
		return NULL;
	if (!try_read_all(arguments[2], &values)) {
		plain = values_made_plain(arguments[2]);
		if (!plain) {
			py.Py_DecRef(name);
			return NULL;
		}
		try_read_all(plain, &values);
	}
	annotated_record(event_of(kind, text, &values), read_value);
	py.Py_DecRef(plain);
	py.Py_DecRef(name);
	return none();
}

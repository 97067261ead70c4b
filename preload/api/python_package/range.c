/* The Range type: Python's names and values, read once into the form that a record needs. */
#include "preload/api/python_package/package.h"

enum {
	RECENT_RANGES = 64
};

/* Ranges without values, by the address of their name. Making one would be a fifth of a block's cost. */
static struct range *recent[RECENT_RANGES];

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

static py_object *plain_text(py_object *object, const char **text)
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

void object_free(py_object *self)
{
	py_object *type = type_of(self);

	py.PyObject_Free(self);
	py.Py_DecRef(type);
}

void range_free(py_object *self)
{
	struct range *range = (struct range *)self;

	py.Py_DecRef(range->name);
	for (size_t i = 0; i < range->count; i++) {
		py.Py_DecRef(range->values[i].key);
		py.Py_DecRef(range->values[i].object);
	}
	object_free(self);
}

static struct range *range_new(py_object *name, size_t room)
{
	const char *text = NULL;
	struct range *range;

	name = name == py._Py_NoneStruct ? none() : plain_text(name, &text);
	if (UNLIKELY(!name))
		return NULL;
	range = py.PyObject_Malloc(sizeof(*range) + room * sizeof(struct value));
	if (UNLIKELY(!range)) {
		py.Py_DecRef(name);
		return (struct range *)py.PyErr_NoMemory();
	}
	py.PyObject_Init((py_object *)range, package.range_type);
	range->name = name;
	range->text = text;
	range->newest = NULL;
	range->count = 0;
	return range;
}

/* Gives the range back; or frees it, and gives NULL. */
static struct range *range_add(struct range *range, py_object *key, py_object *object)
{
	struct value *value = &range->values[range->count++];

	*value = (struct value){0};
	value->key = plain_text(key, &value->arg.key);
	if (LIKELY(value->key && try_read(object, &value->arg))) {
		value->object = retained(object);
		return range;
	}
	if (value->key)
		value->object = py.PyObject_CallMethod(package.values, "plain_value", "(O)", object);
	if (value->object && try_read(value->object, &value->arg))
		return range;
	py.Py_DecRef((py_object *)range);
	return py.PyErr_Occurred() ? NULL : (struct range *)py.PyErr_NoMemory();
}

static struct range *range_from(py_object *name, py_object *dictionary)
{
	size_t size = (size_t)py.PyDict_Size(dictionary);
	struct range *range = range_new(name, size);
	py_object *key, *object;

	for (ssize_t place = 0;
	     range && range->count < size && py.PyDict_Next(dictionary, &place, &key, &object);)
		range = range_add(range, key, object);
	return range;
}

static struct range *range_named(py_object *name)
{
	struct range **slot = &recent[(uintptr_t)name / 16 % RECENT_RANGES];
	struct range *range = *slot;

	if (LIKELY(range && range->name == name && can_reuse(range)))
		return (struct range *)retained((py_object *)range);
	range = range_new(name, 0);
	if (range && can_reuse(range)) {
		py.Py_DecRef((py_object *)*slot);
		*slot = (struct range *)retained((py_object *)range);
	}
	return range;
}

/* Calls make_range((arguments and keywords' values), keywords' names). */
static py_object *range_by_python(py_object *const *arguments, ssize_t count, py_object *keywords)
{
	ssize_t size = count + (keywords ? py.PyTuple_Size(keywords) : 0);
	py_object *all = py.PyTuple_New(size), *range;

	if (!all)
		return NULL;
	for (ssize_t i = 0; i < size; i++)
		py.PyTuple_SetItem(all, i, retained(arguments[i]));
	range = py.PyObject_CallFunctionObjArgs(package.make_range, all, keywords, NULL);
	py.Py_DecRef(all);
	return range;
}

/* libtrace.range() itself. Python has all forms but the one that begins with a str. */
py_object *native_range(py_object *module, py_object *const *arguments, ssize_t count, py_object *keywords)
{
	struct range *range;
	ssize_t size;

	if (UNLIKELY(count != 1 || type_of(arguments[0]) != package.str_type))
		return range_by_python(arguments, count, keywords);
	if (!keywords)
		return (py_object *)range_named(arguments[0]);
	size = py.PyTuple_Size(keywords);
	range = range_new(arguments[0], (size_t)size);
	for (ssize_t i = 0; range && i < size; i++)
		range = range_add(range, py.PyTuple_GetItem(keywords, i), arguments[1 + i]);
	return (py_object *)range;
}

/* make(name, values) */
py_object *native_make(py_object *module, py_object *const *arguments, ssize_t count)
{
	return (py_object *)range_from(arguments[0], arguments[1]);
}

/* values_of(range) */
py_object *native_values_of(py_object *module, py_object *object)
{
	const struct range *range = (const struct range *)object;
	py_object *dictionary = py.PyDict_New();

	for (size_t i = 0; dictionary && i < range->count; i++)
		if (py.PyDict_SetItem(dictionary, range->values[i].key, range->values[i].object)) {
			py.Py_DecRef(dictionary);
			return NULL;
		}
	return dictionary;
}

/* emit(is_counter, name, values) */
py_object *native_emit(py_object *module, py_object *const *arguments, ssize_t count)
{
	unsigned kind = py.PyLong_AsLong(arguments[0]) ? RECORD_COUNTER : RECORD_MARK;
	struct range *carrier = range_from(arguments[1], arguments[2]);

	if (!carrier)
		return NULL;
	annotated_record(event_with(kind, carrier->text ?: "None", carrier), read_value);
	py.Py_DecRef((py_object *)carrier);
	return none();
}

py_object *range_name_in(const struct range *range, py_object *frame, const char **text)
{
	py_object *code, *name, *plain;

	*text = range->text;
	if (range->text)
		return retained(range->name);
	code = py.PyObject_GetAttrString(frame, "f_code");
	name = code ? py.PyObject_GetAttrString(code, "co_name") : NULL;
	plain = name ? plain_text(name, text) : NULL;
	py.Py_DecRef(name);
	py.Py_DecRef(code);
	return plain;
}

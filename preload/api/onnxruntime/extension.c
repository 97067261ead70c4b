/*
 * Gets into Python's extension as it is imported. The interpreter looks its PyInit_ function up, and gets
 * ours. We read past the header of three kinds of object, and write only where the interpreter's own calls
 * confirm the layout, or where its stable ABI fixes it.
 */
#include "preload/api/onnxruntime/extension.h"

#include "preload/hook/calls.h"
#include "runtime/say.h"

#include <stdatomic.h>

enum {
	MODULE_SLOTS_MAX = 8
};

typedef py_object *tuple_function(py_object *self, py_object *arguments, py_object *keywords);
typedef py_object *vector_function(py_object *self, py_object *const *arguments, ssize_t count,
				   py_object *names);

/* Written during the import, before any session exists. */
static struct {
	_Atomic(void *) initialize;
	size_t header_bytes; /* of any object; more in a free-threaded build */
	py_object *type;
	void (*deallocate)(py_object *);
	struct real_method {
		py_object *self; /* pybind11's record of the method, which tells them apart */
		void (*function)(void);
		bool takes_vector;
	} methods[METHOD_COUNT];
	struct py_slot slots[MODULE_SLOTS_MAX];
} extension;

static void *body_of(py_object *object)
{
	return (char *)object + extension.header_bytes;
}

static bool has_type(py_object *object, const py_object *wanted)
{
	py_object *type = py.PyObject_Type(object);

	py.Py_DecRef(type);
	return type == wanted;
}

static py_object *tuple_of(const struct method_call *call)
{
	py_object *tuple = py.PyTuple_New((ssize_t)call->count);

	for (size_t i = 0; tuple && i < call->count; i++) {
		py.Py_IncRef(call->arguments[i]);
		py.PyTuple_SetItem(tuple, (ssize_t)i, call->arguments[i]);
	}
	return tuple;
}

py_object *method_forward(const struct method_call *call)
{
	const struct real_method *real = &extension.methods[call->method];
	py_object *tuple;
	py_object *result;

	if (real->takes_vector)
		return ((vector_function *)real->function)(real->self, call->arguments, (ssize_t)call->count,
							   NULL);
	if (call->tuple)
		return ((tuple_function *)real->function)(real->self, call->tuple, NULL);
	tuple = tuple_of(call);
	result = tuple ? ((tuple_function *)real->function)(real->self, tuple, NULL) : NULL;
	py.Py_DecRef(tuple);
	return result;
}

static enum method method_of(const py_object *self)
{
	enum method method = 0;

	while (method < METHOD_COUNT - 1 && extension.methods[method].self != self)
		method++;
	return method;
}

/* The methods take no keywords, so what is passed on here is refused. */
static py_object *on_tuple_call(py_object *self, py_object *arguments, py_object *keywords)
{
	struct method_call call = {method_of(self), (size_t)py.PyTuple_Size(arguments), .tuple = arguments};

	if ((keywords && py.PyDict_Size(keywords)) || !call.count || call.count > METHOD_ARGUMENTS_MAX)
		return ((tuple_function *)extension.methods[call.method].function)(self, arguments, keywords);
	for (size_t i = 0; i < call.count; i++)
		call.arguments[i] = py.PyTuple_GetItem(arguments, (ssize_t)i);
	return method_wrap(&call);
}

static py_object *on_vector_call(py_object *self, py_object *const *arguments, ssize_t count,
				 py_object *names)
{
	struct method_call call = {method_of(self), .count = (size_t)count};

	if (names || !call.count || call.count > METHOD_ARGUMENTS_MAX)
		return ((vector_function *)extension.methods[call.method].function)(self, arguments, count,
										    names);
	for (size_t i = 0; i < call.count; i++)
		call.arguments[i] = arguments[i];
	return method_wrap(&call);
}

void extension_deallocate(py_object *object)
{
	extension.deallocate(object);
}

bool extension_can_revive(py_object *object)
{
	return has_type(object, extension.type);
}

/* NULL unless the attribute is made as pybind11 makes it. The class keeps it alive. */
static struct py_method *definition_of(py_object *members, const char *attribute, const char *step,
				       struct real_method *real)
{
	py_object *member = py.PyObject_CallMethod(members, "get", "s", attribute);
	py_object *callable = member ? py.PyObject_GetAttrString(member, step) : NULL;
	void *function = callable ? py.PyCFunction_GetFunction(callable) : NULL;
	struct py_method *definition = function ? *(struct py_method **)body_of(callable) : NULL;
	int convention = definition ? definition->flags ^ PY_METH_KEYWORDS : 0;

	if ((convention == PY_METH_VARARGS || convention == PY_METH_FASTCALL) &&
	    (void *)definition->function == function)
		*real = (struct real_method){py.PyCFunction_GetSelf(callable), definition->function,
					     convention == PY_METH_FASTCALL};
	py.Py_DecRef(callable);
	py.Py_DecRef(member);
	py.PyErr_Clear();
	return real->self ? definition : NULL;
}

/* Some ways to run came with later releases. */
static bool is_optional(enum method method)
{
	return method == METHOD_RUN_VALUES || method == METHOD_RUN_VECTOR || method == METHOD_RUN_ASYNC;
}

static bool try_wrap_class(py_object *type, py_object *members)
{
	struct py_method *definitions[METHOD_COUNT];
	struct py_type *layout = body_of(type);

#define X(constant, attribute, step)     \
	definitions[METHOD_##constant] = \
		definition_of(members, attribute, step, &extension.methods[METHOD_##constant]);
	METHOD_TABLE(X)
#undef X
	for (enum method method = 0; method < METHOD_COUNT; method++)
		if (!definitions[method] && !is_optional(method))
			return false;
	if ((void *)layout->deallocate != py.PyType_GetSlot(type, PY_TP_DEALLOC))
		return false;
	extension.type = type;
	extension.deallocate = layout->deallocate;
	layout->deallocate = method_deallocate;
	for (enum method method = 0; method < METHOD_COUNT; method++)
		if (definitions[method])
			definitions[method]->function = extension.methods[method].takes_vector
								? (void (*)(void))on_vector_call
								: (void (*)(void))on_tuple_call;
	return true;
}

static void say_unknown(void)
{
	say_once("this onnxruntime package is built in an unknown way; its sessions are not recorded");
}

static int wrap_module(py_object *module)
{
	py_object *type = py.PyObject_GetAttrString(module, "InferenceSession");
	py_object *members = type ? py.PyObject_GetAttrString(type, "__dict__") : NULL;

	if (!extension.type && !(members && try_wrap_class(type, members)))
		say_unknown();
	else if (type != extension.type)
		say_once("onnxruntime is imported by several interpreters; only the first one's is recorded");
	py.Py_DecRef(members);
	py.Py_DecRef(type);
	py.PyErr_Clear();
	return 0;
}

/* The interpreter makes the module from this, and runs its slots in order. Ours goes last. */
static void extend_definition(struct py_module_definition *definition)
{
	size_t count = 0;

	if (definition->slots == extension.slots)
		return;
	for (; definition->slots && definition->slots[count].number; count++) {
		if (count == MODULE_SLOTS_MAX - 2)
			return say_unknown();
		extension.slots[count] = definition->slots[count];
	}
	extension.slots[count] = (struct py_slot){PY_MOD_EXEC, (void *)wrap_module};
	definition->slots = extension.slots;
}

static size_t measure_header(void)
{
	py_object *type = py.PyObject_Type(py._Py_NoneStruct);
	py_object *size = py.PyObject_GetAttrString(type, "__basicsize__");
	long bytes = size ? py.PyLong_AsLong(size) : 0;

	py.Py_DecRef(size);
	py.Py_DecRef(type);
	py.PyErr_Clear();
	return bytes > 0 ? (size_t)bytes : 0;
}

static py_object *initialize(void)
{
	py_object *made = ((py_object * (*)(void)) atomic_load(&extension.initialize))();

	if (!made)
		return NULL;
	KEEP_ERRNO();
	if (!cpython_find() || !(extension.header_bytes = measure_header()))
		say_unknown();
	else if (has_type(made, py.PyModuleDef_Type))
		extend_definition(body_of(made));
	else
		wrap_module(made);
	return made;
}

void *onnxruntime_extension_found(void *found)
{
	void *known = NULL;

	if (atomic_compare_exchange_strong(&extension.initialize, &known, found) || known == found)
		return (void *)initialize;
	say_once("several onnxruntime packages are imported; only the first is recorded");
	return found;
}

#if LOADED_LATE
void extension_wrap_imported(py_object *module)
{
	if ((extension.header_bytes = measure_header()))
		wrap_module(module);
	else
		say_unknown();
}
#endif

/*
 * Hands the native half to Python. Its tables are filled when that happens, since pointers in static ones
 * would be relocated in every process.
 */
#include "preload/api/python_package/package.h"
#include "preload/hook/calls.h"

struct package package;

/* Python keeps pointers to these. */
static struct py_method methods[20];
static size_t method_count;

static __attribute__((noinline)) struct py_method *method(const char *name, void (*function)(void), int flags)
{
	methods[method_count] = (struct py_method){name, function, flags, NULL};
	return &methods[method_count++];
}

/* Takes over `value`, which is NULL if it could not be made. */
static bool try_give(py_object *owner, const char *name, py_object *value)
{
	bool is_given = value && !py.PyObject_SetAttrString(owner, name, value);

	py.Py_DecRef(value);
	return is_given;
}

static bool try_give_function(py_object *native, struct py_method *function)
{
	/* Named after the package, so that pickle finds libtrace.range in a process that is not traced. */
	py_object *module = py.Py_BuildValue("s", "libtrace");
	py_object *object = module ? py.PyCFunction_NewEx(function, native, module) : NULL;

	py.Py_DecRef(module);
	return try_give(native, function->name, object);
}

static bool try_give_method(py_object *type, struct py_method *function)
{
	return try_give(type, function->name, py.PyDescr_NewMethod(type, function));
}

static py_object *type_new(const char *name, size_t size, void (*free_it)(py_object *),
			   struct py_member *members)
{
	struct py_slot slots[] = {{PY_TP_DEALLOC, (void *)free_it}, {PY_TP_MEMBERS, members}, {0}};

	return py.PyType_FromSpec(&(struct py_type_spec){.name = name, .size = (int)size, .slots = slots});
}

static bool try_make_types(void)
{
	struct py_member of_range[] = {
		{"_name", PY_T_OBJECT, offsetof(struct range, name), PY_READ_ONLY, NULL}, {0}};
	struct py_member of_pushed[] = {
		{"values", PY_T_OBJECT, offsetof(struct pushed, values), 0, NULL},
		{"range", PY_T_OBJECT, offsetof(struct pushed, range), PY_READ_ONLY, NULL},
		{"outer", PY_T_OBJECT, offsetof(struct pushed, outer), PY_READ_ONLY, NULL},
		{"frame", PY_T_ULONG, offsetof(struct pushed, frame), PY_READ_ONLY, NULL},
		{"serial", PY_T_ULONG, offsetof(struct pushed, task_ranges), PY_READ_ONLY, NULL},
		{0}};
	struct py_member of_held[] = {
		{"values", PY_T_OBJECT, offsetof(struct held, values), 0, NULL},
		{"range", PY_T_OBJECT, offsetof(struct held, range), PY_READ_ONLY, NULL},
		{"id", PY_T_ULONG, offsetof(struct held, id), PY_READ_ONLY, NULL},
		{"serial", PY_T_ULONG, offsetof(struct held, serial), PY_READ_ONLY, NULL},
		{"generator", PY_T_ULONG, offsetof(struct held, generator), PY_READ_ONLY, NULL},
		{0}};

	package.range_type = type_new("libtrace.Range", sizeof(struct range), range_free, of_range);
	package.pushed_type = type_new("libtrace.Pushed", sizeof(struct pushed), pushed_free, of_pushed);
	package.held_type = type_new("libtrace.Held", sizeof(struct held), held_free, of_held);
	package.task_type = type_new("libtrace.Task", sizeof(struct task), task_free, &(struct py_member){0});
	return package.range_type && package.pushed_type && package.held_type && package.task_type;
}

/* watch_greenlets(is_switchable) */
static py_object *native_watch_greenlets(py_object *module, py_object *function)
{
	/* Pairs with the load in range_enter(). */
	atomic_store_explicit(&package.is_switchable, retained(function), memory_order_release);
	return none();
}

static bool try_give_range(py_object *native)
{
	struct py_method *range =
		method("range", (void (*)(void))native_range, PY_METH_FASTCALL | PY_METH_KEYWORDS);

	range->documentation = "range($module, subject=None, /, **values)\n--\n\n"
			       "Times a `with` block, or each call of a decorated function.";
	return try_give_function(native, range);
}

static bool try_give_all(py_object *native)
{
#define METHOD(name, flags) \
	try_give_method(package.range_type, method("__" #name "__", (void (*)(void))range_##name, flags))
#define FUNCTION(name, flags) try_give_function(native, method(#name, (void (*)(void))native_##name, flags))
	method_count = 0;
	return METHOD(enter, PY_METH_NOARGS) && METHOD(exit, PY_METH_FASTCALL) && try_give_range(native) &&
	       FUNCTION(make, PY_METH_FASTCALL) && FUNCTION(values_of, PY_METH_O) &&
	       FUNCTION(emit, PY_METH_FASTCALL) && FUNCTION(is_at_with, PY_METH_O) &&
	       FUNCTION(push, PY_METH_FASTCALL) && FUNCTION(pop, PY_METH_O) &&
	       FUNCTION(top, PY_METH_NOARGS) && FUNCTION(context, PY_METH_NOARGS) &&
	       FUNCTION(start, PY_METH_FASTCALL) && FUNCTION(stop, PY_METH_O) &&
	       FUNCTION(release, PY_METH_O) && FUNCTION(take, PY_METH_O) && FUNCTION(enclosing, PY_METH_O) &&
	       FUNCTION(watch_greenlets, PY_METH_O) &&
	       try_give(native, "Range", retained(package.range_type)) &&
	       try_give(native, "Held", retained(package.held_type)) &&
	       try_give(native, "Pushed", retained(package.pushed_type));
}

static py_object *take(py_object *python, const char *name)
{
	return py.PyErr_Occurred() ? NULL : py.PyObject_GetAttrString(python, name);
}

static long take_number(py_object *python, const char *name)
{
	py_object *number = take(python, name);
	long value = number ? py.PyLong_AsLong(number) : 0;

	py.Py_DecRef(number);
	return value;
}

static bool try_take_all(py_object *python)
{
#define TAKE(name) (package.name = take(python, #name))
#define TAKE_NUMBER(name) (package.name = take_number(python, #name))
	TAKE(str_type), TAKE(int_type), TAKE(float_type), TAKE(bool_type);
	TAKE(make_range), TAKE(enter), TAKE(leave), TAKE(plain_text), TAKE(values);
	TAKE(innermost), TAKE(of_async_generators), TAKE(running_generator), TAKE(greenlet_creator);
	TAKE_NUMBER(type_offset), TAKE_NUMBER(flags_offset);
	TAKE_NUMBER(with_opcode), TAKE_NUMBER(with_distance);
	return !py.PyErr_Occurred();
}

/* Reads what it needs from the attributes of `python`, and sets those of the module `native`. */
bool libtrace_python_install(py_object *native, py_object *python)
{
	if (!cpython_find() || !try_take_all(python))
		return false;
	package.site = CALLER;
	package.PyCode_GetCode = cpython_symbol("PyCode_GetCode");
	package.PyFrame_GetLasti = cpython_symbol("PyFrame_GetLasti");
	if (package.type_offset != sizeof(size_t)) {
		package.PyCriticalSection_Begin = cpython_symbol("PyCriticalSection_Begin");
		package.PyCriticalSection_End = cpython_symbol("PyCriticalSection_End");
	}
	tasks_find_context();
	return try_make_types() && try_give_all(native);
}

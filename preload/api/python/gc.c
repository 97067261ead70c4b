/*
 * The interpreter calls each member of one list before and after a collection. A program knows that list as
 * gc.callbacks, and may inspect or clear it. So the program gets a list of its own under that name, and the
 * interpreter's holds only `first`. When that is called, it lends the program's callbacks to the list, with
 * `last` behind them to take them out again. The interpreter thus calls them itself, and reports their errors
 * as it always does.
 *
 * One collection runs at a time, also without a GIL, and its thread runs all of this.
 */
#include "preload/api/python/gc.h"

#include "preload/cpython/cpython.h"
#include "preload/record/event.h"
#include "runtime/say.h"

#include <limits.h>

/* Of the present interpreter. We keep these references for good. */
static struct {
	py_object *interpreters;
	py_object *programs;
	py_object *last;
	ssize_t lent;
} callbacks;

static bool is_start(py_object *arguments)
{
	return !py.PyUnicode_CompareWithASCIIString(py.PyTuple_GetItem(arguments, 0), "start");
}

static struct arg figure_in(py_object *arguments, const char *key)
{
	py_object *value = py.PyDict_GetItemString(py.PyTuple_GetItem(arguments, 1), key);

	return arg_signed(key, value ? py.PyLong_AsLong(value) : -1);
}

static void record(unsigned kind, const char *name, const struct arg *args, size_t count)
{
	event_record(&(struct entry){.kind = kind,
				     .channel = CATEGORY_PYTHON_RUNTIME,
				     .name = name,
				     .name_bytes = strlen(name),
				     .args = args,
				     .arg_count = count});
}

/* False if there is nothing to lend, so that `last` will not be called. */
static bool try_lend(void)
{
	py_object *lent;
	bool is_done;

	if (!py.PyList_Size(callbacks.programs))
		return false;
	lent = py.PyList_GetSlice(callbacks.programs, 0, SSIZE_MAX);
	is_done = lent && !py.PyList_Append(lent, callbacks.last) &&
		  !py.PyList_SetSlice(callbacks.interpreters, 1, 1, lent);
	callbacks.lent = is_done ? py.PyList_Size(lent) : 0;
	py.Py_DecRef(lent);
	return is_done;
}

static py_object *none_unless_failed(void)
{
	return py.PyErr_Occurred() ? NULL : py.Py_BuildValue("");
}

static struct {
	uint32_t fork_generation; /* a child that a finalizer forks has no range to end */
	struct arg outcome[2];    /* read before the program's callbacks can change it */
} present;

static void end_range(void)
{
	if (present.fork_generation == fork_generation())
		record(RECORD_POP_ARGS, "", present.outcome, COUNT_OF(present.outcome));
}

static py_object *first(py_object *self, py_object *arguments)
{
	(void)self;
	if (is_start(arguments)) {
		const struct arg generation = figure_in(arguments, "generation");

		present.fork_generation = fork_generation();
		record(RECORD_PUSH, "gc", &generation, 1);
		try_lend();
	} else {
		present.outcome[0] = figure_in(arguments, "collected");
		present.outcome[1] = figure_in(arguments, "uncollectable");
		if (!try_lend())
			end_range();
	}
	return none_unless_failed();
}

static __attribute__((unused)) py_object *last(py_object *self, py_object *arguments)
{
	(void)self;
	py.PyList_SetSlice(callbacks.interpreters, 1, 1 + callbacks.lent, NULL);
	if (!is_start(arguments))
		end_range();
	return none_unless_failed();
}

bool gc_try_hide(py_object *module)
{
	py_object *list = py.PyObject_GetAttrString(module, "callbacks");
	bool is_ours = list && list == callbacks.interpreters;

	py.Py_DecRef(list);
	return is_ours ? !py.PyObject_SetAttrString(module, "callbacks", callbacks.programs) : !!list;
}

#if LOADED_LATE
/* A running program may hold the interpreter's list already, so a capture only joins it, and lends nothing.
 */
static py_object *joined_list, *own_member;

static bool try_take_list(py_object *module)
{
	static struct py_method method = {"libtrace_gc", (void (*)(void))first, PY_METH_VARARGS, NULL};

	callbacks.programs = callbacks.programs ?: py.Py_BuildValue("[]");
	own_member = own_member ?: py.PyCFunction_NewEx(&method, NULL, NULL);
	if (callbacks.programs && own_member)
		joined_list = py.PyObject_GetAttrString(module, "callbacks");
	return joined_list && !py.PyList_Append(joined_list, own_member);
}

void gc_stop(void)
{
	if (!joined_list)
		return;
	py.Py_DecRef(py.PyObject_CallMethod(joined_list, "remove", "O", own_member));
	if (py.PyErr_Occurred())
		say("the program took ours out of gc.callbacks, so collections are missing");
	py.PyErr_Clear();
	py.Py_DecRef(joined_list);
	joined_list = NULL;
}
#else
static bool try_take_list(py_object *module)
{
	static struct py_method methods[2];
	py_object *only_first;
	bool is_done;

	methods[0] = (struct py_method){"libtrace_gc", (void (*)(void))first, PY_METH_VARARGS, NULL};
	methods[1] = (struct py_method){"libtrace_gc_last", (void (*)(void))last, PY_METH_VARARGS, NULL};
	if (!(callbacks.interpreters = py.PyObject_GetAttrString(module, "callbacks")) ||
	    !(callbacks.programs = py.PyList_GetSlice(callbacks.interpreters, 0, SSIZE_MAX)) ||
	    !(callbacks.last = py.PyCFunction_NewEx(&methods[1], NULL, NULL))) {
		callbacks.interpreters = NULL;
		return false;
	}
	only_first = py.Py_BuildValue("[N]", py.PyCFunction_NewEx(&methods[0], NULL, NULL));
	is_done = only_first && !py.PyList_SetSlice(callbacks.interpreters, 0, SSIZE_MAX, only_first);
	py.Py_DecRef(only_first);
	if (!is_done)
		callbacks.interpreters = NULL;
	return is_done;
}
#endif

/* A module that the program has not imported must not stay in sys.modules. */
bool gc_try_watch(py_object *bootstrap)
{
	py_object *modules = py.PyImport_GetModuleDict();
	py_object *module = py.PyDict_GetItemString(modules, "gc");
	bool is_done;

	callbacks.interpreters = NULL;
	if (module)
		return try_take_list(module) && gc_try_hide(module);
	module = py.PyObject_CallMethod(bootstrap, "_builtin_from_name", "s", "gc");
	is_done = module && !py.PyDict_DelItemString(modules, "gc") && try_take_list(module);
	py.Py_DecRef(module);
	return is_done;
}

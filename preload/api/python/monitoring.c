/*
 * Hears of calls through sys.monitoring, on all threads and beside any other tool. Code that is not chosen
 * switches its own events off, and then runs at full speed.
 */
#include "preload/api/python/calls.h"
#include "preload/api/python/functions.h"
#include "preload/api/python/objects.h"

/* 0 to 2 are for debuggers, coverage and profilers, and libraries count on 3 and 4. 5 is for a JIT. */
enum {
	FIRST_TOOL_TRIED = 5,
	LAST_TOOL_TRIED = 3
};

/* It and None are immortal in these versions, so returning them takes no reference. */
static py_object *disable;
static int own_tool; /* or 0 */

static NOINLINE const struct function *describe_running(py_object *code)
{
	return code_describe(code, py.PyEval_GetGlobals());
}

/* `when_ignored` is the answer for code that is not chosen. */
static ALWAYS_INLINE py_object *on_event(py_object *const *arguments, bool enters, py_object *when_ignored)
{
	const struct function *function = note_of(arguments[0]) ?: describe_running(arguments[0]);

	if (UNLIKELY(function == &function_ignored))
		return when_ignored;
	if (enters)
		call_enter(function);
	else
		call_leave(function);
	return py._Py_NoneStruct;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

static py_object *on_start(py_object *self, py_object *const *arguments, ssize_t count)
{
	return on_event(arguments, true, disable);
}

static py_object *on_return(py_object *self, py_object *const *arguments, ssize_t count)
{
	return on_event(arguments, false, disable);
}

/* The events of exceptions cannot be switched off. */
static py_object *on_throw(py_object *self, py_object *const *arguments, ssize_t count)
{
	return on_event(arguments, true, py._Py_NoneStruct);
}

static py_object *on_unwind(py_object *self, py_object *const *arguments, ssize_t count)
{
	return on_event(arguments, false, py._Py_NoneStruct);
}

static bool succeeded(py_object *result)
{
	py.Py_DecRef(unless_failed(result));
	return result;
}

/* Returns the event's bit, which differs between versions, or 0. */
static long listen(py_object *monitoring, int tool, const char *event, struct py_method *method,
		   py_object *(*function)(py_object *, py_object *const *, ssize_t))
{
	OWNED py_object *events = attribute_of(monitoring, "events");
	OWNED py_object *callback = NULL;
	long bit = number_attribute(events, event);

	*method = (struct py_method){"libtrace", (void (*)(void))function, PY_METH_FASTCALL, NULL};
	callback = py.PyCFunction_NewEx(method, NULL, NULL);
	return callback && succeeded(py.PyObject_CallMethod(monitoring, "register_callback", "ilO", tool, bit,
							    callback))
		       ? bit
		       : 0;
}

static bool try_start_as(py_object *monitoring, int tool)
{
	static struct py_method methods[4];
	long events = listen(monitoring, tool, "PY_START", &methods[0], on_start) |
		      listen(monitoring, tool, "PY_RESUME", &methods[0], on_start) |
		      listen(monitoring, tool, "PY_RETURN", &methods[1], on_return) |
		      listen(monitoring, tool, "PY_YIELD", &methods[1], on_return) |
		      listen(monitoring, tool, "PY_THROW", &methods[2], on_throw) |
		      listen(monitoring, tool, "PY_UNWIND", &methods[3], on_unwind);

	own_tool = tool;
	/* An earlier capture has switched off the code that it did not choose. */
	if (LOADED_LATE)
		succeeded(py.PyObject_CallMethod(monitoring, "restart_events", NULL));
	return __builtin_popcountl((unsigned long)events) == 6 &&
	       succeeded(py.PyObject_CallMethod(monitoring, "set_events", "il", tool, events));
}

bool monitoring_try_start(void)
{
	py_object *monitoring = py.PySys_GetObject("monitoring");

	disable = attribute_of(monitoring, "DISABLE");
	for (int tool = FIRST_TOOL_TRIED; disable && tool >= LAST_TOOL_TRIED; tool--)
		if (succeeded(py.PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "libtrace")))
			return try_start_as(monitoring, tool);
	return false;
}

#if LOADED_LATE
void monitoring_stop(void)
{
	py_object *monitoring = own_tool ? py.PySys_GetObject("monitoring") : NULL;

	if (monitoring && succeeded(py.PyObject_CallMethod(monitoring, "set_events", "ii", own_tool, 0)))
		succeeded(py.PyObject_CallMethod(monitoring, "free_tool_id", "i", own_tool));
	own_tool = 0;
}
#endif

/*
 * Every interpreter imports the built-in module _codecs as it starts, whatever its flags and whoever embeds
 * it. So we stand in for that module's function in the public table of built-in modules. An audit hook would
 * do too, but it cannot be removed, and slows every id() and open() for good.
 */
#include "preload/api/python/attach.h"

#include "preload/api/python/functions.h"
#include "preload/api/python/gc.h"
#include "preload/api/python/imports.h"
#include "preload/api/python/objects.h"
#include "preload/api/python/runtime.h"
#include "preload/hook/calls.h"
#include "runtime/configure.h"
#include "runtime/say.h"

enum {
	OLDEST_MINOR = 9,
	NEWEST_MINOR = 14
};

static py_object *(*make_codecs)(void);

static bool is_known_python(void)
{
	if (cpython_find() && py.minor >= OLDEST_MINOR && py.minor <= NEWEST_MINOR)
		return true;
	say_once("this Python is not CPython 3.%d to 3.%d, so `python` and `python_runtime` record nothing",
		 OLDEST_MINOR, NEWEST_MINOR);
	return false;
}

/* The note lies in the interpreter's own dictionary for extensions, and so ends with it. */
static bool is_first_time(const char *key)
{
	py_object *notes;

	/* Each capture attaches for itself, and the notes are a preload's. */
	if (LOADED_LATE)
		return true;
	notes = py.PyInterpreterState_GetDict(py.PyInterpreterState_Main());
	return notes && !py.PyDict_GetItemString(notes, key) &&
	       !py.PyDict_SetItemString(notes, key, py._Py_NoneStruct);
}

void python_attach(category_set categories)
{
	KEEP_ERRNO();

	if (!is_known_python() || py.PyInterpreterState_Get() != py.PyInterpreterState_Main())
		return;
	KEEP_EXCEPTION();
	if (categories & CATEGORY_BIT(CATEGORY_PYTHON) && is_first_time("libtrace.python"))
		python_functions_attach();
	if (categories & CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME) && is_first_time("libtrace.python_runtime"))
		python_runtime_attach();
}

#if LOADED_LATE
void python_detach(void)
{
	KEEP_EXCEPTION();

	monitoring_stop();
	frame_hook_stop();
	imports_stop();
	gc_stop();
}
#endif

static py_object *attach_and_make_codecs(void)
{
	/* The main interpreter is the oldest, and so the last of the list. */
	if (py.PyInterpreterState_Head() == py.PyInterpreterState_Main())
		python_attach(configure_categories());
	else
		say_once("what Python does in a subinterpreter is not recorded");
	return make_codecs();
}

static int attach_when_pending(void *unused)
{
	python_attach(configure_categories());
	return 0;
}

void python_on_ready(const struct link_map *object)
{
	if (!is_known_python())
		return;
	for (struct py_built_in *module = *(void **)py.PyImport_Inittab; module->name; module++) {
		if (!strcmp(module->name, "_codecs")) {
			make_codecs = module->make;
			module->make = attach_and_make_codecs;
		}
	}
	/* We came late, and may not have the GIL. The main thread will call back. */
	if (py.Py_IsInitialized())
		py.Py_AddPendingCall(attach_when_pending, NULL);
}

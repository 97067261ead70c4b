#include "preload/api/python/subscripts.h"

#include "preload/api/python/notes.h"
#include "preload/api/python/objects.h"
#include "runtime/say.h"

#include <stdint.h>

enum {
	PY_FILE_INPUT = 257,
	ROUNDS_MAX = UINT16_MAX / 128 + 2
};

/*
 * Fresh code is specialised after eight turns of a loop. Each subscript then gives `member` the next version,
 * which setting its annotations takes away again.
 */
static const char spender[] =
	"def member(self, key):\n"
	"    member.__annotations__ = None\n"
	"table = type('Table', (), {'__getitem__': member})()\n"
	"exec('def subscripts():\\n for _ in 9 * [0]: pass\\n' + 128 * ' table[0]\\n')\n"
	"def spend():\n"
	"    subscripts.__code__ = subscripts.__code__.replace()\n"
	"    subscripts()\n";

/* It is a function's last member, and 0 until a cache needs it. */
static uint32_t *version_of(py_object *function)
{
	return (uint32_t *)((char *)function + number_attribute(py.PyFunction_Type, "__basicsize__") -
			    sizeof(void *));
}

static bool try_spend_in(py_object *globals)
{
	py_object *(*run)(const char *, int, py_object *, py_object *, void *) =
		cpython_symbol("PyRun_StringFlags");
	OWNED py_object *done = run && globals ? run(spender, PY_FILE_INPUT, globals, globals, NULL) : NULL;
	OWNED py_object *code =
		done ? attribute_of(py.PyDict_GetItemString(globals, "member"), "__code__") : NULL;

	/* It has a note once the hook has seen it. Later releases need one round. */
	for (int round = 0; code && !note_of(code) && round < ROUNDS_MAX; round++)
		py.Py_DecRef(
			unless_failed(py.PyObject_CallNoArgs(py.PyDict_GetItemString(globals, "spend"))));
	return code && note_of(code);
}

/* A debugger or a profiler would see that code, and keep it from being specialised. */
static bool try_spend_small_versions(void)
{
	void (*hide)(void *thread) = cpython_symbol("PyThreadState_EnterTracing");
	void (*show)(void *thread) = cpython_symbol("PyThreadState_LeaveTracing");
	OWNED py_object *globals = py.Py_BuildValue("{ss}", "__name__", "libtrace");
	bool is_done;

	if (!hide || !show)
		return false;
	hide(py.PyThreadState_Get());
	is_done = try_spend_in(globals);
	py.PyErr_Clear();
	show(py.PyThreadState_Get());
	return is_done;
}

/* It goes by type's own methods, so that no metaclass of the program's is run. */
static void take_versions_from(py_object *class)
{
	OWNED py_object *members = unless_failed(py.PyObject_GenericGetDict(class, NULL));
	OWNED py_object *heirs =
		unless_failed(py.PyObject_CallMethod(py.PyType_Type, "__subclasses__", "(O)", class));
	py_object *member = members ? py.PyDict_GetItemString(members, "__getitem__") : NULL;
	OWNED py_object *type = member ? py.PyObject_Type(member) : NULL;

	if (type == py.PyFunction_Type)
		*version_of(member) = 0;
	for (ssize_t i = 0, count = heirs ? py.PyList_Size(heirs) : 0; i < count; i++)
		take_versions_from(py.PyList_GetItem(heirs, i));
}

void subscripts_expose(void)
{
	if (!try_spend_small_versions())
		say("this Python may call a __getitem__ unseen, so some of those calls may be missing");
	if (py.Py_IsInitialized())
		take_versions_from(py.PyBaseObject_Type);
}

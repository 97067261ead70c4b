/*
 * Every import of a module that is not in sys.modules goes through one function of importlib's, which finds
 * and runs it. We stand in for that function. Ours has no frame, so tracebacks and a warning's stacklevel
 * stay as they are. Any thread that imports runs this.
 */
#include "preload/api/python/imports.h"

#include "preload/api/python/gc.h"
#include "preload/cpython/cpython.h"
#include "preload/record/event.h"

#define LOADER "_find_and_load_unlocked"
#define PREFIX "import "

enum {
	PACKAGE_BYTES = 96
};

/* "?" for a name that is no text, or has no UTF-8. */
static const char *name_in(py_object *arguments)
{
	py_object *name = py.PyTuple_GetItem(arguments, 0);
	const char *text = name ? py.PyUnicode_AsUTF8AndSize(name, NULL) : NULL;

	if (!text)
		py.PyErr_Clear();
	return text ?: "?";
}

/* A row for each package: PyTorch alone has a thousand modules. */
static NOINLINE void begin_range(const char *module)
{
	const struct arg whole_name = arg_string("module", module);
	size_t size = strcspn(module, ".");
	char name[sizeof(PREFIX) + PACKAGE_BYTES] = PREFIX;
	bool is_long = size > PACKAGE_BYTES;

	size = is_long ? text_fit(module, PACKAGE_BYTES) : size;
	memcpy(name + strlen(PREFIX), module, size);
	event_record(&(struct entry){.kind = RECORD_PUSH | (is_long ? RECORD_TRUNCATED : 0),
				     .channel = CATEGORY_PYTHON_RUNTIME,
				     .name = name,
				     .name_bytes = strlen(PREFIX) + size,
				     .args = &whole_name,
				     .arg_count = 1});
}

static NOINLINE void end_range(bool has_failed)
{
	const struct arg failed = arg_bool("failed", true);

	event_record(&(struct entry){.kind = has_failed ? RECORD_POP_ARGS : RECORD_POP,
				     .channel = CATEGORY_PYTHON_RUNTIME,
				     .args = &failed,
				     .arg_count = has_failed});
}

static py_object *load(py_object *original, py_object *arguments, py_object *keywords)
{
	const char *name = name_in(arguments);
	uint32_t generation = fork_generation();
	py_object *module;

	begin_range(name);
	module = py.PyObject_Call(original, arguments, keywords);
	if (module && !strcmp(name, "gc") && !gc_try_hide(module))
		py.PyErr_Clear();
	/* A child that the module forked has no such range. */
	if (generation == fork_generation())
		end_range(!module);
	return module;
}

/* If LOADED_LATE, while our function is in place, or behind one that the program has put there since. */
static struct {
	py_object *bootstrap, *original, *wrapped;
} watch;

#if LOADED_LATE
void imports_stop(void)
{
	py_object *present = watch.wrapped ? py.PyObject_GetAttrString(watch.bootstrap, LOADER) : NULL;

	if (present && present == watch.wrapped) {
		py.PyObject_SetAttrString(watch.bootstrap, LOADER, watch.original);
		watch.wrapped = NULL;
	}
	py.Py_DecRef(present);
}
#endif

/* A profiler is told of each call of a built-in function, but not of one that is wrapped as a method. */
bool imports_try_watch(py_object *bootstrap)
{
	static struct py_method method;
	py_object *original, *function, *wrapped;
	bool is_done;

	if (LOADED_LATE && watch.wrapped)
		return true;
	original = py.PyObject_GetAttrString(bootstrap, LOADER);
	method = (struct py_method){LOADER, (void (*)(void))load, PY_METH_VARARGS | PY_METH_KEYWORDS, NULL};
	function = original ? py.PyCFunction_NewEx(&method, original, NULL) : NULL;
	wrapped = function ? py.PyInstanceMethod_New(function) : NULL;
	is_done = wrapped && !py.PyObject_SetAttrString(bootstrap, LOADER, wrapped);
	/* Borrowed: the module holds ours, and ours holds the original. */
	if (LOADED_LATE && is_done)
		watch = (__typeof__(watch)){bootstrap, original, wrapped};
	py.Py_DecRef(wrapped);
	py.Py_DecRef(function);
	py.Py_DecRef(original);
	return is_done;
}

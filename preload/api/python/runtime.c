#include "preload/api/python/runtime.h"

#include "preload/api/python/gc.h"
#include "preload/api/python/imports.h"
#include "preload/cpython/cpython.h"
#include "preload/cpython/gil.h"
#include "preload/hook/rebind.h"
#include "runtime/say.h"

void python_runtime_attach(void)
{
	py_object *bootstrap = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "_frozen_importlib");

	if (!LOADED_LATE && !rebind_is_possible())
		say_once("waits for the GIL are recorded only if libtrace.so is preloaded");
	else if (!gil_try_watch())
		say_once("this Python does not export _PyRuntime, so waits for the GIL are not recorded");
	/* Without our importer, the program would get our list of callbacks. */
	if (!bootstrap || !imports_try_watch(bootstrap))
		say_once("this Python's importlib is unknown, so imports and collections are not recorded");
	else if (!gc_try_watch(bootstrap))
		say_once("this Python's module gc is unknown, so collections are not recorded");
}

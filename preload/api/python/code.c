#include "preload/api/python/code.h"

#include "format/python_name.h"
#include "preload/api/python/modules.h"
#include "preload/api/python/objects.h"

#include <stdio.h>

enum {
	FIRST_WITH_QUALNAME = 11
};

static int write_text(char *text, size_t capacity, const char *name, const struct module *module, long line)
{
	return snprintf(text, capacity, PYTHON_NAME_FORMAT, (int)text_fit(name, PYTHON_NAME_MAX_BYTES), name,
			(int)text_fit(module->name, PYTHON_MODULE_MAX_BYTES), module->name, line,
			(int)text_fit(module->file, PYTHON_FILE_MAX_BYTES), module->file);
}

static struct function *function_new(py_object *code, const char *name, const struct module *module)
{
	long line = number_attribute(code, "co_firstlineno");
	size_t size = (size_t)write_text(NULL, 0, name, module, line);
	struct function *function = py.PyMem_RawCalloc(1, sizeof(*function) + size + FUNCTION_TEXT_STEP);

	if (function) {
		function->flags = (uint16_t)number_attribute(code, "co_flags");
		function->text_bytes = (uint16_t)write_text(function->text, size + 1, name, module, line);
	}
	return function;
}

/* As the compiler makes __qualname__. Only a function or a lambda has <locals>, and a comprehension none. */
static py_object *name_within(py_object *outer, const char *outer_name, py_object *code)
{
	OWNED py_object *own = utf8_attribute(code, "co_name");
	OWNED py_object *outer_own = utf8_attribute(outer, "co_name");
	bool has_locals = number_attribute(outer, "co_flags") & PY_CO_OPTIMIZED &&
			  (*text_of(outer_own) != '<' || !strcmp(text_of(outer_own), "<lambda>"));

	if (!strcmp(outer_name, "<module>"))
		return py.PyBytes_FromFormat("%s", text_of(own));
	return py.PyBytes_FromFormat("%s.%s%s", outer_name, has_locals ? "<locals>." : "", text_of(own));
}

/* Before 3.11, code does not know its qualified name. But the code around it runs first, and holds it. */
static void describe_inner(py_object *outer, const char *outer_name, const struct module *module)
{
	OWNED py_object *constants = attribute_of(outer, "co_consts");

	for (ssize_t i = 0, count = constants ? py.PyTuple_Size(constants) : 0; i < count; i++) {
		py_object *code = py.PyTuple_GetItem(constants, i);
		OWNED py_object *type = py.PyObject_Type(code);
		OWNED py_object *name = type == py.PyCode_Type && !note_of(code)
						? unless_failed(name_within(outer, outer_name, code))
						: NULL;

		if (name) {
			note_keep(code, function_new(code, text_of(name), module));
			describe_inner(code, text_of(name), module);
		}
	}
}

/* One has the whole of an `import`. The other runs a module that is reloaded, or loaded by hand. */
static bool is_import(const char *name, const char *file)
{
	return !strcmp(file, "<frozen importlib._bootstrap>") &&
	       (!strcmp(name, "_find_and_load") || !strcmp(name, "_call_with_frames_removed"));
}

static const struct function *describe_in(py_object *code, const struct module *module)
{
	OWNED py_object *bytes =
		utf8_attribute(code, py.minor >= FIRST_WITH_QUALNAME ? "co_qualname" : "co_name");
	const char *name = text_of(bytes);
	struct function *function;

	if (module_is_chosen(module)) {
		function = function_new(code, name, module);
		if (py.minor < FIRST_WITH_QUALNAME)
			describe_inner(code, name, module);
	} else if (is_import(name, module->file)) {
		function = py.PyMem_RawCalloc(1, sizeof(*function));
	} else {
		return &function_ignored;
	}
	if (function)
		function->is_import = is_import(name, module->file);
	return function;
}

static py_object *global_named(py_object *globals, const char *name)
{
	return globals ? py.PyDict_GetItemString(globals, name) : NULL;
}

/* Every program is __main__, and __mp_main__ in its spawned workers. This is what an import would call it. */
static py_object *name_of_main(py_object *globals, const char *file)
{
	py_object *imported = utf8_attribute(global_named(globals, "__spec__"), "name");
	const char *base = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;

	if (imported || *base == '<')
		return imported;
	return unless_failed(py.PyBytes_FromStringAndSize(base, (ssize_t)strcspn(base, ".")));
}

const struct function *code_describe(py_object *code, py_object *globals)
{
	KEEP_ERRNO();
	KEEP_EXCEPTION();
	OWNED py_object *file = utf8_attribute(code, "co_filename");
	OWNED py_object *name = utf8_of(global_named(globals, "__name__"));
	bool is_main = !strcmp(text_of(name), "__main__") || !strcmp(text_of(name), "__mp_main__");
	OWNED py_object *better_name = is_main ? name_of_main(globals, text_of(file)) : NULL;
	struct module module = {text_of(better_name ?: name ?: file), text_of(file), is_main};

	return note_keep(code, describe_in(code, &module));
}

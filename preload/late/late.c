/* What scripts/libtrace/_capture.py calls, with the GIL, on one thread at a time. */
#include "runtime/late.h"

#include "common/settings.h"
#include "preload/api/onnxruntime/extension.h"
#include "preload/api/python/attach.h"
#include "preload/api/torch/attach.h"
#include "preload/cpython/cpython.h"
#include "preload/hook/binding.h"
#include "preload/hook/calls.h"
#include "preload/hook/search.h"
#include "preload/late/gil_slots.h"
#include "preload/record/listener.h"
#include "preload/record/tasks.h"
#include "runtime/capture.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTNEXTLINE: pthread_atfork() needs it, and we link without the start files that would define it. */
void *__dso_handle = &__dso_handle;

static __attribute__((constructor)) void on_load(void)
{
	origin_note();
	fork_watch();
}

/* We are not in the global scope, so all of it comes next. */
void *search_next(const char *name)
{
	return binding_of(_r_debug.r_map, name, NULL);
}

/* NULL past the last. */
EXPORTED const char *libtrace_capture_setting(size_t index)
{
	static const char *const names[SETTING_COUNT + 1] = {
#define X(name, ...) #name,
		SETTING_TABLE(X)
#undef X
	};

	return index < SETTING_COUNT ? names[index] : NULL;
}

static bool refuse_categories(category_set asked)
{
	category_set lacking = asked & ~CATEGORIES_LOADED_LATE;
	char names[SAID_LINE_BYTES / 2] = "";
	size_t size = 0;

	for (unsigned category = 1; category < CATEGORY_COUNT && size < sizeof(names); category++)
		if (lacking & CATEGORY_BIT(category))
			size += (size_t)snprintf(names + size, sizeof(names) - size, "%s%s", size ? ", " : "",
						 category_name(category));
	if (size)
		say("categories: only a preload, as by `tracectl record`, can record %s", names);
	return size && !(asked & CATEGORIES_LOADED_LATE);
}

/* Says what is wrong with a value. Categories that need a preload are said, and refused if there is no other.
 */
EXPORTED bool libtrace_capture_accepts(size_t setting, const char *keyword, const char *value)
{
	static struct settings settings;
	struct setting_problem problem;

	settings_init(&settings);
	settings.categories &= CATEGORIES_LOADED_LATE;
	if (!settings_apply(&settings, (enum setting)setting, value, &problem))
		return !refuse_categories(settings.categories);
	say("%s: '%.*s' %s", keyword, problem.value.size > 80 ? 80 : (int)problem.value.size,
	    problem.value.text, problem.reason);
	return false;
}

/* The path of its trace file, or NULL. late_configure() tells of `settings`. */
EXPORTED const char *libtrace_capture_begin(char **settings)
{
	late_configure(settings);
	return late_begin() ? capture_get()->pool.page->trace_path : NULL;
}

static const struct listener own_listener = {LISTENER_VERSION, event_record, task_hear_of,
					     task_range_adopt_next, task_forget_running};

/* False only if there is a preload, and it does not take the listener. */
static bool try_listen(const struct listener *given)
{
	__typeof__(libtrace_listen) *listen = search_next("libtrace_listen");

	return listen ? listen(given) : !search_next("libtrace_emit");
}

/* The sources that are on, and whose extension module has not been imported yet. */
static category_set awaited;

/* The module, borrowed, or NULL if it is not there or no longer awaited. */
static py_object *take_imported(enum category category, const char *name)
{
	py_object *module = awaited & CATEGORY_BIT(category) && cpython_find()
				    ? py.PyDict_GetItemString(py.PyImport_GetModuleDict(), name)
				    : NULL;

	if (module)
		awaited &= ~CATEGORY_BIT(category);
	return module;
}

static void attach_to_torch(void)
{
	const struct link_map *map = _r_debug.r_map;

	while (map && !binding_in(map, TORCH_ADD_CALLBACK_SYMBOL, NULL))
		map = map->l_next;
	if (map)
		torch_attach(map);
	else
		say("PyTorch is not recorded: this build has no global callback");
}

/* Whenever one of those modules has been imported. */
EXPORTED void libtrace_capture_notice_imports(void)
{
	py_object *onnxruntime = take_imported(CATEGORY_ONNXRUNTIME, "onnxruntime.capi." ORT_PYTHON_MODULE);

	if (onnxruntime)
		extension_wrap_imported(onnxruntime);
	if (take_imported(CATEGORY_TORCH, "torch._C"))
		attach_to_torch();
}

/* Once after each libtrace_capture_begin(). */
EXPORTED void libtrace_capture_attach(void)
{
	if (capture_records(CATEGORY_USER) && !try_listen(&own_listener))
		say("the preloaded libtrace.so is of another release, so annotations are not in this capture");
	if (capture_records(CATEGORY_PYTHON) || capture_records(CATEGORY_PYTHON_RUNTIME))
		python_attach(capture_settings()->categories);
	if (capture_records(CATEGORY_PYTHON_RUNTIME) && cpython_find() && !gil_slots_try_rebind())
		say("this Python's calls of the C library cannot be found, so waits for the GIL are not recorded");
	awaited = capture_settings()->categories;
	libtrace_capture_notice_imports();
}

/* Also in a forked child, and when none is running. */
EXPORTED void libtrace_capture_end(void)
{
	awaited = 0;
	torch_detach();
	try_listen(NULL);
	if (cpython_find())
		python_detach();
	if (capture_get())
		methods_end_profiles();
	late_end();
}

/* The next of the lines that a preload would have written to stderr, or NULL. */
EXPORTED const char *libtrace_capture_said(void)
{
	static char line[SAID_LINE_BYTES];

	return late_take_line(line, sizeof(line)) ? line : NULL;
}

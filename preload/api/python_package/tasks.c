/* Ranges that Python has given to a task. A task is known by its contextvars.Context. */
#include "preload/record/tasks.h"

#include "preload/api/python_package/package.h"
#include "runtime/say.h"

enum {
	/* Every version's thread state is longer than this, and has its Context within it. */
	THREAD_STATE_WORDS = 32
};

_Atomic uint64_t task_ranges_started;

/* Enters a new Context, and looks for it in the thread's state. */
void tasks_find_context(void)
{
	py_object *const *state = py.PyThreadState_Get();
	py_object *context = py.PyContext_New();

	if (context && !py.PyContext_Enter(context)) {
		for (size_t word = 1; word < THREAD_STATE_WORDS && !package.context_word; word++)
			if (state[word] == context)
				package.context_word = word;
		py.PyContext_Exit(context);
	}
	py.Py_DecRef(context);
	py.PyErr_Clear();
	if (!package.context_word)
		say_once("this Python's tasks cannot be told apart, so their ranges have no parents");
}

const void *const *tasks_running(void)
{
	return package.context_word ? (const void *const *)py.PyThreadState_Get() + package.context_word
				    : NULL;
}

/* context(): the running one itself, where Python gives only a copy. None before the thread has one. */
py_object *native_context(py_object *module, py_object *unused)
{
	const void *const *running = tasks_running();

	return running && *running ? retained((py_object *)*running) : none();
}

/* A thread may outlive its state, and go on recording. The state's dictionary is cleared first. */
static THREAD_LOCAL const void *watched_state;

static void on_state_cleared(py_object *capsule)
{
	if (py.PyCapsule_GetPointer(capsule, NULL) != &watched_state)
		return; /* another thread's, after a fork or at shutdown */
	watched_state = NULL;
	task_forget_running();
}

/* As tasks_running(), for the recorder to keep. */
static const void *const *lasting_running(void)
{
	py_object *dictionary, *capsule;

	if (watched_state == py.PyThreadState_Get())
		return tasks_running();
	dictionary = py.PyThreadState_GetDict();
	capsule = dictionary ? py.PyCapsule_New(&watched_state, NULL, on_state_cleared) : NULL;
	if (capsule && !py.PyDict_SetItem(dictionary, package.innermost, capsule))
		watched_state = py.PyThreadState_Get();
	py.Py_DecRef(capsule);
	py.PyErr_Clear();
	return watched_state ? tasks_running() : NULL;
}

/* start(range, frame, task, parent): its id, and how many have started with it. */
py_object *native_start(py_object *module, py_object *const *arguments, ssize_t count)
{
	const struct range *range = (const struct range *)arguments[0];
	struct task_place place = {.task = py.PyLong_AsVoidPtr(arguments[2]),
				   .running = lasting_running(),
				   .parent = py.PyLong_AsUnsignedLongLong(arguments[3])};
	struct annotated start;
	const char *text;
	py_object *name = range_name_in(range, arguments[1], &text);
	unsigned long long id, started;

	if (!name)
		return NULL;
	start = event_with(RECORD_START, text, range);
	id = task_range_start(&start, read_value, &place);
	started = atomic_fetch_add_explicit(&task_ranges_started, 1, memory_order_relaxed) + 1;
	py.Py_DecRef(name);
	return py.Py_BuildValue("KK", id, started);
}

/* stop(id, carrier of values, task, true task) */
py_object *native_stop(py_object *module, py_object *const *arguments, ssize_t count)
{
	struct annotated stop = event_with(RECORD_STOP, NULL, arguments[1]);

	task_range_stop(&stop, read_value, py.PyLong_AsUnsignedLongLong(arguments[0]),
			py.PyLong_AsVoidPtr(arguments[2]), py.PyLong_AsVoidPtr(arguments[3]));
	return none();
}

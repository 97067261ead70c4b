/* Which task a thread is running. A task is known by its contextvars.Context. */
#include "preload/record/tasks.h"

#include "preload/api/python_package/package.h"
#include "runtime/say.h"

enum {
	/* Every version's thread state is longer than this, and has its Context within it. */
	THREAD_STATE_WORDS = 32
};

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

const void *const *tasks_lasting_running(void)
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

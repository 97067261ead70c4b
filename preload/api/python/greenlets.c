#include "preload/api/python/greenlets.h"

#include "preload/api/python/objects.h"
#include "preload/record/tasks.h"

/* A greenlet's open calls are a bytearray of these. The thread's dictionary has it, until it is empty. */
struct open_call {
	const struct function *function;
	uint64_t id;         /* of its range, or 0 for an import that hides calls */
	uint32_t generation; /* a forked child does not end its parent's ranges */
};

struct open_calls {
	struct open_call *at;
	size_t count;
};

_Atomic(py_object *) greenlet_getcurrent;
static THREAD_LOCAL const void *main_greenlet;

void greenlets_look_for(void)
{
	KEEP_ERRNO();
	KEEP_EXCEPTION();
	py_object *found = loaded_module_member("greenlet", "getcurrent");

	py.Py_IncRef(found);
	/* Pairs with the load in greenlet_unless_main(). */
	atomic_store_explicit(&greenlet_getcurrent, found, memory_order_release);
}

static const void *root_of(py_object *greenlet)
{
	for (;;) {
		/* Each keeps its parent alive. */
		OWNED py_object *parent = attribute_of(greenlet, "parent");

		if (!parent || parent == py._Py_NoneStruct)
			return greenlet;
		greenlet = parent;
	}
}

static const void *ask_greenlet(py_object *getcurrent)
{
	KEEP_ERRNO();
	KEEP_EXCEPTION();
	OWNED py_object *running = py.PyObject_CallNoArgs(getcurrent);

	if (running && !main_greenlet)
		main_greenlet = root_of(running);
	return running == main_greenlet ? NULL : running;
}

const void *greenlet_unless_main(void)
{
	py_object *getcurrent = atomic_load_explicit(&greenlet_getcurrent, memory_order_acquire);

	return getcurrent ? ask_greenlet(getcurrent) : NULL;
}

static struct open_calls calls_in(py_object *array)
{
	if (!array)
		return (struct open_calls){0};
	return (struct open_calls){(struct open_call *)py.PyByteArray_AsString(array),
				   (size_t)py.PyByteArray_Size(array) / sizeof(struct open_call)};
}

static uint64_t id_of(const struct open_call *call)
{
	return call->generation == fork_generation() ? call->id : 0;
}

static uint64_t innermost_id(struct open_calls open)
{
	return open.count ? id_of(&open.at[open.count - 1]) : 0;
}

static bool no_annotation(const void *array __attribute__((unused)), size_t index __attribute__((unused)),
			  struct arg *arg __attribute__((unused)))
{
	return false;
}

static uint64_t start_range(const void *greenlet, const struct function *function, uint64_t parent)
{
	return task_range_start(
		&(struct annotated){.kind = RECORD_START, .channel = CATEGORY_PYTHON, .name = function->text},
		no_annotation, &(struct task_place){.task = greenlet, .parent = parent});
}

/* Borrowed. */
static py_object *array_added(py_object *arrays, py_object *key)
{
	OWNED py_object *array = py.PyByteArray_FromStringAndSize(NULL, 0);

	return array && !py.PyDict_SetItem(arrays, key, array) ? array : NULL;
}

void greenlet_enter(const void *greenlet, const struct function *function, bool hides_calls)
{
	KEEP_ERRNO();
	KEEP_EXCEPTION();
	OWNED py_object *key = py.PyLong_FromVoidPtr((void *)greenlet);
	py_object *arrays = key ? py.PyThreadState_GetDict() : NULL;
	py_object *array = arrays ? py.PyDict_GetItem(arrays, key) : NULL;
	struct open_calls open = calls_in(array);
	uint64_t parent = innermost_id(open);

	if (!hides_calls && (!function->text_bytes || (open.count && !open.at[open.count - 1].id)))
		return;
	if (!array && arrays)
		array = array_added(arrays, key);
	if (array && !py.PyByteArray_Resize(array, (ssize_t)((open.count + 1) * sizeof(*open.at))))
		calls_in(array).at[open.count] = (struct open_call){
			function, hides_calls ? 0 : start_range(greenlet, function, parent),
			fork_generation()};
}

void greenlet_leave(const void *greenlet, const struct function *function)
{
	KEEP_ERRNO();
	KEEP_EXCEPTION();
	OWNED py_object *key = py.PyLong_FromVoidPtr((void *)greenlet);
	py_object *arrays = key ? py.PyThreadState_GetDict() : NULL;
	py_object *array = arrays ? py.PyDict_GetItem(arrays, key) : NULL;
	struct open_calls open = calls_in(array);
	uint64_t id = innermost_id(open);

	if (!open.count || open.at[open.count - 1].function != function)
		return;
	open.count--;
	if (id)
		task_range_stop(&(struct annotated){.kind = RECORD_STOP, .channel = CATEGORY_PYTHON},
				no_annotation, id, greenlet, NULL);
	if (open.count)
		py.PyByteArray_Resize(array, (ssize_t)(open.count * sizeof(*open.at)));
	else
		py.PyDict_DelItem(arrays, key);
}

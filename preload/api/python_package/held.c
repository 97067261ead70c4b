/*
 * Ranges that are held while other code may run on their thread, and the tasks that they belong to.
 *
 * A task is a contextvars.Context: asyncio, uvloop, trio and greenlet each give theirs one, and switch it
 * with them. A variable in it names the task's innermost range. A new task has a copy of its creator's, and
 * so knows its parent.
 *
 * The GIL guards the lists, or a critical section where there is none. Either may be given up, and garbage
 * collection may end other ranges, in any call that runs Python's code or makes one of its containers.
 */
#include "preload/api/python_package/package.h"
#include "preload/record/tasks.h"

/* The range has a parent and children, but is not given whatever a task pushes. */
#define NO_TASK ((const void *)TASK_NONE)

/* Where the caller is. It owns both references. */
struct place {
	struct task *task;    /* NULL unless the running one has had a range lately */
	struct held *creator; /* the range in which that was made, or NULL */
};

_Atomic uint64_t task_ranges_started;

static void drop(void *object)
{
	if (object)
		py.Py_DecRef(object);
}

static void *kept(void *object)
{
	return object ? retained(object) : NULL;
}

void task_free(py_object *self)
{
	drop(((struct task *)self)->context);
	drop(((struct task *)self)->creator);
	object_free(self);
}

/* Without recursion, since a range may keep a chain of any length. */
void held_free(py_object *self)
{
	static THREAD_LOCAL struct held *being_freed;
	struct held *held = (struct held *)self;

	if (being_freed) {
		held->next = being_freed->next;
		being_freed->next = held;
		return;
	}
	for (held->next = NULL; held; held = being_freed) {
		being_freed = held;
		drop(held->range), drop(held->values), drop(held->task), drop(held->outer);
		being_freed = held->next;
		object_free((py_object *)held);
	}
}

static void link_newest(struct held **newest, struct held *held, enum held_list list)
{
	held->in[list].older = *newest;
	held->in[list].newer = NULL;
	if (*newest)
		(*newest)->in[list].newer = held;
	*newest = held;
}

static void unlink_from(struct held **newest, struct held *held, enum held_list list)
{
	struct held *older = held->in[list].older, *newer = held->in[list].newer;

	if (older)
		older->in[list].newer = newer;
	*(newer ? &newer->in[list].older : newest) = older;
}

/* Either list has the answer, and either may be long. */
static struct held *innermost_of(const struct task *task, const struct range *range)
{
	if (!range)
		return task->newest;
	for (struct held *a = task->newest, *b = range->newest; a && b;
	     a = a->in[OF_TASK].older, b = b->in[OF_RANGE].older) {
		if (a->range == range)
			return a;
		if (b->task == task)
			return b;
	}
	return NULL;
}

/* A new reference, or NULL once the task has gone. */
static py_object *context_of(const struct task *task)
{
	py_object *context = py.PyObject_CallNoArgs(task->context);

	if (context == task->address)
		return context;
	if (context)
		py.Py_DecRef(context);
	else
		py.PyErr_Clear(); /* at the limit of recursion */
	return NULL;
}

static bool is_alive(const struct task *task)
{
	py_object *context = context_of(task);

	drop(context);
	return context;
}

/* Takes over the reference. NULL for None. */
static struct held *as_held(py_object *object)
{
	if (object && type_of(object) == package.held_type)
		return (struct held *)object;
	drop(object);
	return NULL;
}

static bool try_set_variable(const struct held *held)
{
	py_object *token =
		py.PyContextVar_Set(package.innermost, held ? (py_object *)held : py._Py_NoneStruct);

	if (!token)
		py.PyErr_Clear();
	drop(token);
	return token;
}

static bool try_find_place(struct place *place, const void *context)
{
	py_object *found = NULL;
	struct held *last, *around;

	py.PyContextVar_Get(package.innermost, NULL, &found);
	last = as_held(found);
	if (last && last->task && last->task->address == context && is_alive(last->task)) {
		*place = (struct place){kept(last->task), kept(last->task->creator)};
	} else {
		for (around = last; around && around->is_stale;)
			around = around->outer;
		*place = (struct place){NULL, kept(around)};
	}
	drop(last);
	if (place->task || place->creator || !atomic_load(&package.is_switchable))
		return true;
	found = py.PyObject_CallFunctionObjArgs(package.greenlet_creator, package.innermost, NULL);
	place->creator = as_held(found);
	return found;
}

static void leave_place(struct place *place)
{
	drop(place->task);
	drop(place->creator);
}

static const void *context_at(const void *const *running)
{
	return running ? *running : NULL;
}

/* Gives the place a task, unless this Python's cannot be told apart. */
static bool try_make_task(struct place *place, const void *const *running)
{
	struct task *task;

	if (place->task || !running)
		return true;
	/* Gives the thread or the greenlet a Context. */
	if (!*running && !try_set_variable(NULL))
		return true;
	task = place->task = (struct task *)py._PyObject_New(package.task_type);
	if (!task)
		return false;
	task->address = *running;
	task->thread = running;
	task->creator = kept(place->creator);
	task->newest = NULL;
	task->context = py.PyWeakref_NewRef((py_object *)*running, NULL);
	return task->context;
}

/* The innermost range of the nearest async generator that runs the caller: 0 for none, -1 for an exception.
 */
static int64_t running_generator(void)
{
	return LIKELY(!py.PyDict_Size(package.of_async_generators)) ? 0
								    : number_from(package.running_generator);
}

static uint64_t parent_at(const struct place *place, uint64_t generator)
{
	const struct held *own = place->task ? place->task->newest : NULL, *around = own ?: place->creator;

	if (generator && !(own && own->generator == generator))
		return generator;
	return around ? around->id : 0;
}

int64_t held_adopter(const void *context)
{
	GUARD_LISTS();
	int64_t generator = running_generator();
	const struct held *own;
	struct place place;
	uint64_t parent;

	if (generator < 0 || !try_find_place(&place, context))
		return -1;
	own = place.task ? place.task->newest : NULL;
	parent = parent_at(&place, (uint64_t)generator);
	if (own && own->id == parent && own->address != NO_TASK)
		parent = 0;
	leave_place(&place);
	return (int64_t)parent;
}

static void add(struct held *held, struct task *task)
{
	drop(held->task);
	held->task = kept(task);
	held->is_listed = true;
	link_newest(&task->newest, kept(held), OF_TASK);
	link_newest(&held->range->newest, held, OF_RANGE);
	try_set_variable(held);
}

static bool try_set_innermost(const struct task *task, const struct held *held)
{
	const void *const *running = tasks_running();
	py_object *context = context_of(task);
	bool is_set = false;

	if (context && context == *running) {
		is_set = try_set_variable(held);
	} else if (context && task->thread == running) {
		/* On another thread, entering the Context could make that thread's own attempt fail. */
		if (!py.PyContext_Enter(context)) {
			is_set = try_set_variable(held);
			py.PyContext_Exit(context);
		}
		py.PyErr_Clear(); /* it is running, and has called this one */
	}
	drop(context);
	return is_set;
}

static void take_out(struct held *held)
{
	struct task *task = held->task;
	bool was_innermost = !held->in[OF_TASK].newer;
	struct held *outer;

	if (!held->is_listed)
		return;
	held->is_listed = false;
	unlink_from(&task->newest, held, OF_TASK);
	unlink_from(&held->range->newest, held, OF_RANGE);
	outer = kept(task->newest ?: task->creator);
	if (try_set_innermost(task, outer)) {
		held->task = NULL; /* or a task that starts its successor would keep all before it */
		drop(task);
	} else if (was_innermost && !held->is_stale) {
		held->outer = kept(outer);
		held->is_stale = true;
	}
	drop(outer);
	drop(held);
}

static struct held *record_start(struct range *range, const char *name, const struct task_place *place,
				 uint64_t generator)
{
	struct held *held = (struct held *)py._PyObject_New(package.held_type);
	struct annotated start = event_with(RECORD_START, name, range);

	if (!held)
		return NULL;
	*held = (struct held){
		.header = held->header, .range = kept(range), .address = place->task, .generator = generator};
	held->id = task_range_start(&start, read_value, place);
	held->serial = atomic_fetch_add_explicit(&task_ranges_started, 1, memory_order_relaxed) + 1;
	return held;
}

struct held *held_start(struct range *range, py_object *frame, enum holder holder)
{
	struct task_place recorded = {.running = tasks_lasting_running()};
	const void *const *running = recorded.running ?: tasks_running();
	bool is_a_tasks = holder == HOLDER_TASK || holder == HOLDER_ANY_TASK;
	int64_t generator = running_generator();
	const char *text;
	py_object *name = generator < 0 ? NULL : range_name_in(range, frame, &text);
	struct place place = {0};
	struct held *held = NULL;

	if (name && try_find_place(&place, context_at(running)) &&
	    (!is_a_tasks || try_make_task(&place, running))) {
		if (holder != HOLDER_GENERATOR)
			recorded.task = holder == HOLDER_TASK ? context_at(running) : NO_TASK;
		recorded.parent = parent_at(&place, (uint64_t)generator);
		held = record_start(range, text, &recorded, (uint64_t)generator);
	}
	if (held && is_a_tasks && place.task)
		add(held, place.task);
	leave_place(&place);
	drop(name);
	return held;
}

/* The task whose pushes are part of the range, if its start did not name that; else NULL. */
static const void *true_task(const struct held *held)
{
	if (!held->task)
		return NULL;
	if (!is_alive(held->task))
		return NO_TASK; /* it has outlived its task, whose address may be another's by now */
	return held->address == NO_TASK ? held->task->address : NULL;
}

void held_stop(struct held *held)
{
	/* As an attribute, since without a GIL another thread may be setting it. */
	py_object *values = held->values ? py.PyObject_GetAttrString((py_object *)held, "values") : NULL;
	struct annotated stop = event_with(RECORD_STOP, NULL, values);

	task_range_stop(&stop, read_value, held->id, held->address, true_task(held));
	drop(values);
	take_out(held);
}

/* start(range, frame, holder) */
py_object *native_start(py_object *module, py_object *const *arguments, ssize_t count)
{
	GUARD_LISTS();

	return (py_object *)held_start((struct range *)arguments[0], arguments[1],
				       (enum holder)py.PyLong_AsLong(arguments[2]));
}

/* stop(held) */
py_object *native_stop(py_object *module, py_object *held)
{
	GUARD_LISTS();

	held_stop((struct held *)held);
	return none();
}

/* release(held): its task goes on without it. */
py_object *native_release(py_object *module, py_object *held)
{
	GUARD_LISTS();

	take_out((struct held *)held);
	return none();
}

/* take(held): one that has been released becomes the running task's. */
py_object *native_take(py_object *module, py_object *held)
{
	GUARD_LISTS();
	const void *const *running = tasks_running();
	struct place place;
	bool is_found = try_find_place(&place, context_at(running)) && try_make_task(&place, running);

	if (is_found && place.task)
		add((struct held *)held, place.task);
	leave_place(&place);
	return is_found ? none() : NULL;
}

/* enclosing(range): the running task's innermost run of it, or of any for None; else the one that made the
 * task. */
py_object *native_enclosing(py_object *module, py_object *object)
{
	GUARD_LISTS();
	const struct range *range = object == py._Py_NoneStruct ? NULL : (const struct range *)object;
	struct held *found;
	struct place place;

	if (!try_find_place(&place, context_at(tasks_running())))
		return NULL;
	found = (place.task ? innermost_of(place.task, range) : NULL) ?: place.creator;
	/* Bounded, since a task may have taken the very range in which it was made. */
	for (uint64_t left = atomic_load(&task_ranges_started); found && range && found->range != range;
	     left--) {
		struct held *run = found->task ? innermost_of(found->task, range) : NULL;

		if (run && run->serial < found->serial)
			found = run;
		else
			found = found->task && left ? found->task->creator : NULL;
	}
	object = found ? kept(found) : none();
	leave_place(&place);
	return object;
}

/* Entering and leaving a range, and the ranges that a thread has pushed. */
#include "preload/api/python_package/package.h"
#include "preload/record/tasks.h"

/* The thread's innermost. The list holds a reference to each. */
static THREAD_LOCAL struct pushed *top;
/* The innermost of those that a `with` statement holds. They nest, so no other of them can be ending. */
static THREAD_LOCAL struct pushed *statement;
/* Popped ones that nothing refers to, linked by `outer`. */
static struct pushed *spares;

void pushed_free(py_object *self)
{
	struct pushed *pushed = (struct pushed *)self;

	py.Py_DecRef(pushed->range);
	if (pushed->values)
		py.Py_DecRef(pushed->values);
	object_free(self);
}

static long last_instruction(py_object *frame)
{
	py_object *number;
	long place;

	if (LIKELY(package.PyFrame_GetLasti))
		return package.PyFrame_GetLasti(frame);
	number = py.PyObject_GetAttrString(frame, "f_lasti");
	place = number ? py.PyLong_AsLong(number) : -1;
	py.Py_DecRef(number);
	return place;
}

/* Whether it is a `with` statement of the frame that calls __enter__ now. */
static bool is_at_with(py_object *frame, py_object *code)
{
	long place = last_instruction(frame) - package.with_distance;
	py_object *bytes = LIKELY(package.PyCode_GetCode) ? package.PyCode_GetCode(code)
							  : py.PyObject_GetAttrString(code, "co_code");
	bool is_with;

	if (UNLIKELY(!bytes)) {
		py.PyErr_Clear();
		return false;
	}
	is_with = place >= 0 && (uint8_t)py.PyBytes_AsString(bytes)[place] == package.with_opcode;
	py.Py_DecRef(bytes);
	return is_with;
}

/* is_at_with(frame) */
py_object *native_is_at_with(py_object *module, py_object *frame)
{
	py_object *code = py.PyFrame_GetCode(frame);
	bool is_with = is_at_with(frame, code);

	py.Py_DecRef(code);
	return py.PyLong_FromUnsignedLongLong(is_with);
}

/* The flags that say how the frame's function is resumed, if its `with` statement calls __enter__ now; else
 * -1. */
static int kind_of_with(py_object *frame)
{
	py_object *code = py.PyFrame_GetCode(frame);
	int flags = *(const int *)((const char *)code + package.flags_offset);
	int kind = is_at_with(frame, code) ? flags & PY_CO_RESUMABLE : -1;

	py.Py_DecRef(code);
	return kind;
}

/* The task range that must be named as the new range's parent: 0 for none, -1 for an exception. */
static int64_t find_adopter(struct pushed *pushed)
{
	const void *const *running = tasks_running();

	pushed->task = running ? *running : NULL;
	if (top && top->task == pushed->task && top->task_ranges == pushed->task_ranges)
		return 0;
	return held_adopter(pushed->task);
}

static void record_pop(struct pushed *pushed, uint16_t above)
{
	struct annotated pop = event_with(RECORD_POP_ARGS, NULL, pushed->values);

	if (above)
		annotated_pop_below(&pop, read_value, above);
	else
		annotated_record(pop, read_value);
}

/* `link` points to it, and `above` ranges lie above it. */
static ALWAYS_INLINE void pop(struct pushed **link, uint16_t above)
{
	struct pushed *pushed = *link;

	if (UNLIKELY(above || pushed->values))
		record_pop(pushed, above);
	else if (UNLIKELY(!event_try_pop(CATEGORY_USER)))
		event_pop_at(CATEGORY_USER, package.site);
	*link = pushed->outer;
	if (LIKELY(can_reuse(pushed) && !pushed->values)) {
		pushed->outer = spares;
		spares = pushed;
		py.Py_DecRef(pushed->range);
		return;
	}
	pushed->outer = NULL;
	py.Py_DecRef((py_object *)pushed);
}

/* Only a thread can pop its own ranges, so those that others have ended wait for it. */
static ALWAYS_INLINE void pop_the_ended(void)
{
	while (top && UNLIKELY(atomic_load_explicit(&top->is_ended, memory_order_relaxed)))
		pop(&top, 0);
}

static bool try_record_push(const struct range *range, py_object *frame, uint64_t adopter)
{
	const char *text;
	py_object *name = range_name_in(range, frame, &text);

	if (!name)
		return false;
	if (adopter)
		task_range_adopt_next(CATEGORY_USER, adopter);
	annotated_record(event_with(RECORD_PUSH, text, range), read_value);
	py.Py_DecRef(name);
	return true;
}

/* `holder` is the frame again if its `with` statement will end the range, else NULL. */
static ALWAYS_INLINE py_object *push(struct range *range, py_object *frame, const void *holder)
{
	struct pushed *pushed = spares;
	int64_t adopter;

	if (LIKELY(pushed))
		spares = pushed->outer;
	else if (!(pushed = (struct pushed *)py._PyObject_New(package.pushed_type)))
		return NULL;
	pop_the_ended();
	pushed->values = NULL;
	pushed->outer = NULL;
	pushed->range = retained((py_object *)range);
	pushed->frame = holder;
	pushed->task = NULL;
	pushed->task_ranges = atomic_load_explicit(&task_ranges_started, memory_order_relaxed);
	atomic_init(&pushed->is_ended, false);
	adopter = UNLIKELY(pushed->task_ranges) ? find_adopter(pushed) : 0;
	if (LIKELY(!adopter && range->text && !range->count)) {
		if (UNLIKELY(!event_try_push(CATEGORY_USER, package.site, range->text)))
			event_push(CATEGORY_USER, package.site, range->text);
	} else if (adopter < 0 || !try_record_push(range, frame, (uint64_t)adopter)) {
		py.Py_DecRef((py_object *)pushed);
		return NULL;
	}
	pushed->outer = top;
	top = pushed;
	if (holder) {
		pushed->outer_statement = statement;
		statement = pushed;
	}
	return retained((py_object *)pushed);
}

py_object *range_enter(py_object *self, py_object *unused)
{
	py_object *frame = py.PyEval_GetFrame();
	/* Pairs with the store in native_watch_greenlets(): the function is whole. */
	py_object *is_switchable = atomic_load_explicit(&package.is_switchable, memory_order_acquire);
	int kind = LIKELY(frame) ? kind_of_with(frame) : -1;

	if (LIKELY(!kind)) {
		int64_t may_switch = UNLIKELY(is_switchable) ? number_from(is_switchable) : 0;

		if (LIKELY(!may_switch))
			return push((struct range *)self, frame, frame);
		if (may_switch < 0)
			return NULL;
	}
	if (!kind || kind == PY_CO_COROUTINE)
		return statement_enter((struct range *)self, frame);
	return py.PyObject_CallFunctionObjArgs(package.enter, self, frame ?: py._Py_NoneStruct, NULL);
}

static py_object *leave_by_python(py_object *range, py_object *frame)
{
	py_object *result =
		py.PyObject_CallFunctionObjArgs(package.leave, range, frame ?: py._Py_NoneStruct, NULL);

	if (result || py.Py_IsInitialized())
		return result;
	/* Late in the interpreter's shutdown, our modules have lost their variables. */
	py.PyErr_Clear();
	return none();
}

/* False if it is another thread's. */
static ALWAYS_INLINE bool try_pop(const struct pushed *pushed)
{
	struct pushed **link = &top;
	uint16_t above = 0;

	pop_the_ended();
	for (; *link && *link != pushed; link = &(*link)->outer)
		above++;
	if (!*link)
		return false;
	pop(link, above);
	return true;
}

py_object *range_exit(py_object *self, py_object *const *arguments, ssize_t count)
{
	py_object *frame = py.PyEval_GetFrame();
	const struct pushed *pushed = statement;

	if (UNLIKELY(!pushed || pushed->frame != frame || pushed->range != self))
		return statement_try_leave(self, frame) ? none() : leave_by_python(self, frame);
	statement = pushed->outer_statement;
	try_pop(pushed);
	return none();
}

/* push(range, frame), for a range that Python will end with pop(). */
py_object *native_push(py_object *module, py_object *const *arguments, ssize_t count)
{
	return push((struct range *)arguments[0], arguments[1], NULL);
}

/* pop(pushed) */
py_object *native_pop(py_object *module, py_object *object)
{
	struct pushed *pushed = (struct pushed *)object;

	if (!try_pop(pushed))
		atomic_store_explicit(&pushed->is_ended, true, memory_order_relaxed);
	return none();
}

/* top() */
py_object *native_top(py_object *module, py_object *unused)
{
	return top ? retained((py_object *)top) : none();
}

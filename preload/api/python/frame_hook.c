/*
 * Hears of calls before 3.12, as the interpreter's function for evaluating frames. The hook for profilers
 * would not do: each thread has one, which cProfile takes, and a new thread has none. torch.compile sets a
 * function of its own for a while, which passes each frame on to ours.
 */
#include "preload/api/python/calls.h"
#include "preload/api/python/functions.h"
#include "preload/api/python/objects.h"
#include "preload/api/python/subscripts.h"
#include "preload/hook/search.h"
#include "runtime/capture.h"
#include "runtime/say.h"

enum {
	FIRST_WITH_INNER_FRAMES = 11,
	STACK_SHARE = 4
};

typedef py_object *(*evaluator)(void *thread, void *frame, int is_thrown_into);

static evaluator next;
/* If LOADED_LATE. A hook that was set after ours keeps us in the chain, wanted or not. */
static bool is_wanted, is_in_chain;
static evaluator (*get_evaluator)(void *interpreter);
static void (*set_evaluator)(void *interpreter, evaluator);
/* Below it, the thread has used that share of its stack. 0 until its first frame. */
static THREAD_LOCAL uintptr_t stack_mark;

/* Looked up, since each import of ours adds to the start-up of every process. */
static NOINLINE uintptr_t find_stack_mark(void)
{
	int (*get_attributes)(pthread_t, pthread_attr_t *) = search_next("pthread_getattr_np");
	int (*get_stack)(const pthread_attr_t *, void **, size_t *) = search_next("pthread_attr_getstack");
	pthread_attr_t attributes;
	void *lowest;
	size_t size;
	KEEP_ERRNO();

	if (!get_attributes || !get_stack || get_attributes(pthread_self(), &attributes))
		return 1;
	get_stack(&attributes, &lowest, &size);
	pthread_attr_destroy(&attributes);
	return (uintptr_t)lowest + size - size / STACK_SHARE;
}

static py_object *evaluate(void *thread, void *frame, int is_thrown_into);

static py_object *evaluate_as(const struct function *function, void *thread, void *frame, int is_thrown_into)
{
	py_object *result;

	call_enter(function);
	result = next(thread, frame, is_thrown_into);
	call_leave(function);
	return result;
}

/* The line on stderr does not stay with the trace, and this range does. Its text fills a whole step. */
#define TOO_DEEP "<calls are too deep to record>"
static const struct function too_deep = {.text_bytes = sizeof(TOO_DEEP) - 1, .text = TOO_DEEP "\0"};
_Static_assert(sizeof(TOO_DEEP "\0") == FUNCTION_TEXT_STEP, "see struct function");

/* With a hook, each call takes more of the C stack; 3.11 takes none without. So we step aside in time. */
static NOINLINE py_object *evaluate_unhooked(void *thread, void *frame, int is_thrown_into)
{
	void *interpreter = py.PyInterpreterState_Main();
	py_object *result;

	if (get_evaluator(interpreter) != evaluate)
		return next(thread, frame, is_thrown_into);
	say_once("a recursion has used a quarter of a thread's stack; before Python 3.12, no function is "
		 "recorded while it is that deep");
	/* How many calls are missed is not known, but a gate must not take the trace for whole. */
	capture_count_dropped(1);
	set_evaluator(interpreter, next);
	result = evaluate_as(&too_deep, thread, frame, is_thrown_into);
	if (get_evaluator(interpreter) == next && (!LOADED_LATE || is_wanted))
		set_evaluator(interpreter, evaluate);
	return result;
}

static NOINLINE const struct function *describe_frame_object(py_object *frame, py_object *code)
{
	KEEP_EXCEPTION();
	OWNED py_object *globals = attribute_of(frame, "f_globals");

	return code_describe(code, globals);
}

static py_object *evaluate_frame_object(void *thread, py_object *frame, int is_thrown_into)
{
	py_object *code = py.PyFrame_GetCode(frame);
	const struct function *function = note_of(code) ?: describe_frame_object(frame, code);

	py.Py_DecRef(code);
	if (function == &function_ignored)
		return next(thread, frame, is_thrown_into);
	return evaluate_as(function, thread, frame, is_thrown_into);
}

static py_object *evaluate_inner_frame(void *thread, struct py_frame_3_11 *frame, int is_thrown_into)
{
	const struct function *function = note_of(frame->code) ?: code_describe(frame->code, frame->globals);

	/* The call of a generator's function runs only so far as to make the generator. */
	if (function == &function_ignored ||
	    (function->flags & PY_CO_RESUMABLE && frame->owner != PY_FRAME_OWNED_BY_GENERATOR))
		return next(thread, frame, is_thrown_into);
	return evaluate_as(function, thread, frame, is_thrown_into);
}

static void leave_chain(void)
{
	void *interpreter = py.PyInterpreterState_Main();

	if (get_evaluator(interpreter) == evaluate)
		set_evaluator(interpreter, next);
	is_in_chain = get_evaluator(interpreter) != next;
}

static py_object *evaluate(void *thread, void *frame, int is_thrown_into)
{
	if (LOADED_LATE && !is_wanted) {
		leave_chain();
		return next(thread, frame, is_thrown_into);
	}
	if (UNLIKELY(!stack_mark))
		stack_mark = find_stack_mark();
	if (UNLIKELY((uintptr_t)__builtin_frame_address(0) < stack_mark))
		return evaluate_unhooked(thread, frame, is_thrown_into);
	return py.minor >= FIRST_WITH_INNER_FRAMES ? evaluate_inner_frame(thread, frame, is_thrown_into)
						   : evaluate_frame_object(thread, frame, is_thrown_into);
}

bool frame_hook_try_start(void)
{
	get_evaluator = cpython_symbol("_PyInterpreterState_GetEvalFrameFunc");
	set_evaluator = cpython_symbol("_PyInterpreterState_SetEvalFrameFunc");
	if (!get_evaluator || !set_evaluator)
		return false;
	is_wanted = true;
	if (!LOADED_LATE || !is_in_chain || get_evaluator(py.PyInterpreterState_Main()) == next) {
		next = get_evaluator(py.PyInterpreterState_Main());
		set_evaluator(py.PyInterpreterState_Main(), evaluate);
	}
	if (py.minor >= FIRST_WITH_INNER_FRAMES)
		subscripts_expose();
	return true;
}

#if LOADED_LATE
void frame_hook_stop(void)
{
	if (!is_wanted)
		return;
	if (get_evaluator(py.PyInterpreterState_Main()) == next)
		say("Python's hook for frames was taken from us during the capture, so functions may be missing");
	is_wanted = false;
	leave_chain();
}
#endif

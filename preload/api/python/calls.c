#include "preload/api/python/calls.h"

#include "preload/record/unrecorded.h"

bool calls_show_imports;
THREAD_LOCAL uint32_t calls_import_depth;

static bool hides_calls(const struct function *function)
{
	return function->is_import && !calls_show_imports;
}

/* A thread that was amid an import as a capture ended has not heard of its end. */
static void forget_earlier_imports(void)
{
#if LOADED_LATE
	static THREAD_LOCAL uint32_t generation;

	if (generation != fork_generation())
		calls_import_depth = 0;
	generation = fork_generation();
#endif
}

static void push(const struct function *function)
{
	struct producer *self;

	if (!call_try_push(function) &&
	    !unrecorded_try_push_sized(CATEGORY_PYTHON, NULL, function->text, function->text_bytes))
		event_record_generally(&(struct entry){.kind = RECORD_PUSH,
						       .channel = CATEGORY_PYTHON,
						       .name = function->text,
						       .name_bytes = function->text_bytes});
	if ((self = thread_own_producer()))
		call_remember(self, function);
}

/* Any later functions have left unseen. */
static void pop(const struct function *function)
{
	struct producer *self = thread_own_producer();
	struct buffer *list = self ? &self->ring.lists[LIST_PYTHON] : NULL;
	size_t count = list ? list->size / sizeof(void *) : 0;
	size_t found = count;

	while (found && ((const struct function **)list->bytes)[found - 1] != function)
		found--;
	for (; found && count >= found; count--) {
		list->size -= sizeof(void *);
		if (!event_try_pop(CATEGORY_PYTHON))
			event_pop_at(CATEGORY_PYTHON, NULL);
	}
}

void call_enter_generally(const struct function *function)
{
	const void *greenlet = greenlet_unless_main();

	forget_earlier_imports();
	if (greenlet)
		greenlet_enter(greenlet, function, hides_calls(function));
	else if (hides_calls(function))
		calls_import_depth++;
	else if (function->text_bytes && !calls_import_depth)
		push(function);
}

void call_leave_generally(const struct function *function)
{
	const void *greenlet = greenlet_unless_main();

	if (greenlet)
		greenlet_leave(greenlet, function);
	else if (hides_calls(function))
		calls_import_depth -= !!calls_import_depth;
	else if (function->text_bytes && !calls_import_depth)
		pop(function);
	if (function->is_import && !greenlets_are_loaded())
		greenlets_look_for();
}

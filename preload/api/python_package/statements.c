/*
 * The held ranges of `with` statements, by their frame. The running task would not do to find them: garbage
 * collection closes a coroutine in whichever task it happens.
 */
#include "preload/api/python_package/package.h"

enum {
	BUCKET_BITS = 14
};

/* Newest first, so a frame's innermost is found first. They hold a reference to each. */
static struct held **buckets;

static struct held **bucket_of(const void *frame)
{
	return &buckets[(uintptr_t)frame * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)];
}

py_object *statement_enter(struct range *range, py_object *frame)
{
	GUARD_LISTS();
	struct held *held;

	if (UNLIKELY(!buckets) && !(buckets = py.PyMem_RawCalloc(1 << BUCKET_BITS, sizeof(void *))))
		return py.PyErr_NoMemory();
	held = held_start(range, frame, HOLDER_TASK);
	if (!held)
		return NULL;
	held->frame = frame;
	held->next = *bucket_of(frame);
	*bucket_of(frame) = held;
	return retained((py_object *)held);
}

bool statement_try_leave(const py_object *range, const void *frame)
{
	GUARD_LISTS();
	struct held **link, *held;

	if (!buckets)
		return false;
	for (link = bucket_of(frame); *link && (*link)->frame != frame;)
		link = &(*link)->next;
	held = *link;
	if (!held || (const py_object *)held->range != range)
		return false;
	*link = held->next;
	held_stop(held);
	py.Py_DecRef((py_object *)held);
	return true;
}

/* Finds an event's place in the tree that task_survey.c has built. */
#include "analysis/reader/tasks.h"

#include <stdlib.h>

static const struct tasks *tasks_of(const struct libtrace_event *event)
{
	return ((const struct trace *)event->process)->tasks;
}

uint64_t task_arg(const struct libtrace_event *event, size_t place, enum arg_type type)
{
	const uint8_t *arg;

	if (event->encoded_sizes[0] < (place + 1) * TASK_ARG_BYTES)
		return 0;
	arg = event->encoded_args[0] + place * TASK_ARG_BYTES;
	return arg[0] == type && !arg[1] ? load_word(arg + 2) : 0;
}

int tasks_order_by_id(const void *left, const void *right)
{
	return ORDER(((const struct task_node *)left)->id, ((const struct task_node *)right)->id);
}

int tasks_order_by_place(const void *left, const void *right)
{
	const struct task_node *a = left;
	const struct task_node *b = right;

	return ORDER(a->thread, b->thread) ?: ORDER(a->ts_ns, b->ts_ns);
}

struct task_node *tasks_find_range(const struct tasks *tasks, uint64_t id)
{
	return id ? bsearch(&(struct task_node){.id = id}, tasks->ranges, tasks->range_count,
			    sizeof(struct task_node), tasks_order_by_id)
		  : NULL;
}

struct task_node *tasks_find_pushed(const struct tasks *tasks, uint32_t thread, int64_t ts_ns)
{
	return tasks->pushed ? bsearch(&(struct task_node){.thread = thread, .ts_ns = ts_ns}, tasks->pushed,
				       tasks->pushed_count, sizeof(struct task_node), tasks_order_by_place)
			     : NULL;
}

const struct task_node *task_node_of(const struct libtrace_event *range)
{
	const struct tasks *tasks = tasks_of(range);

	if (!tasks || range->type != LIBTRACE_RANGE)
		return NULL;
	if (range->flags & LIBTRACE_ASYNC)
		return range->flags & LIBTRACE_TASK ? tasks_find_range(tasks, range->id) : NULL;
	return tasks_find_pushed(tasks, range->thread, range->ts_ns);
}

static const struct task_node *innermost_of(const struct tasks *tasks, uint64_t task, int64_t ts_ns)
{
	const struct task_node *node;
	size_t low = 0;

	for (size_t high = tasks->range_count; low < high;) {
		size_t middle = (low + high) / 2;

		node = tasks->by_task[middle];
		if ((ORDER(node->task, task) ?: ORDER(node->ts_ns, ts_ns)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (node = low ? tasks->by_task[low - 1] : NULL;
	     node && (node->task == task || node->task == TASK_NONE); node = node->parent)
		if (node->task == task && node->end_ns > ts_ns)
			return node;
	return NULL;
}

/* What the event itself says. */
static const struct task_node *named_by(const struct tasks *tasks, const struct libtrace_event *event)
{
	uint64_t task = task_arg(event, 0, ARG_TASK);

	return task ? innermost_of(tasks, task, event->ts_ns)
		    : tasks_find_range(tasks, task_arg(event, 0, ARG_TASK_RANGE));
}

const struct task_node *task_around(const struct libtrace_event *event)
{
	const struct tasks *tasks = tasks_of(event);
	const struct task_node *node = NULL;

	if (event->flags & LIBTRACE_ASYNC)
		return (node = task_node_of(event)) ? node->parent : NULL;
	for (; tasks && event && !node; event = event->parent)
		node = named_by(tasks, event);
	return node;
}

const struct task_node *task_parent(const struct libtrace_event *event)
{
	const struct tasks *tasks = tasks_of(event);
	const struct task_node *node;

	if (!tasks || event->flags & LIBTRACE_ASYNC)
		return task_around(event);
	node = named_by(tasks, event);
	return node && event->parent && task_around(event->parent) == node ? NULL : node;
}

void task_settle(struct libtrace_event *range)
{
	const struct task_node *node;

	if (range->flags & LIBTRACE_ASYNC && task_arg(range, 0, ARG_TASK))
		range->flags |= LIBTRACE_TASK;
	node = task_node_of(range);
	if (node && node->self_ns < range->self_ns)
		range->self_ns = node->self_ns;
}

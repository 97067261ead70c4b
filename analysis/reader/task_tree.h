/*
 * The ranges of coroutines and greenlets, as a tree.
 *
 * Such a range is async, and names its parent. What its thread pushes meanwhile names the running task. A
 * chunk alone cannot tell what those mean, so a process that has any is surveyed when the reader opens. The
 * pushed ranges in which an event loop ran are in the tree too, as the parents of the outermost.
 */
#pragma once

#include "libtrace/reader.h"

struct task_origin {
	uint64_t parent_id;
	int64_t around_ns; /* the start of the pushed range around it, or 0 */
};

struct task_node {
	union {
		struct task_origin origin; /* only during the survey */
		struct {
			const struct task_node *parent;
			/* The nearest ancestor that it hardly outlasts, and which so may have waited for it.
			 */
			const struct task_node *holder;
		};
	};
	/* Those that it holds, from the last to end. */
	const struct task_node *last_held;
	const struct task_node *held_before;
	const struct libtrace_label *label; /* all workers share it, so it has no memo */
	int64_t ts_ns;
	int64_t end_ns;
	int64_t self_ns;
	uint64_t id; /* 0 for a pushed range */
	uint64_t task;
	uint32_t thread;
	uint32_t tid;
	uint8_t depth;
	bool is_kept;  /* its name passes the filters */
	bool in_scope; /* `in` names it or an ancestor */
};

/* These give NULL if there is none. The range itself, if it is in the tree: */
const struct task_node *task_node_of(const struct libtrace_event *range);
/* The innermost task's range around a pushed range or a mark, or the parent of a task's range. */
const struct task_node *task_around(const struct libtrace_event *event);
/* The same, unless a pushed range lies between them. It takes the place of `event->parent`. */
const struct task_node *task_parent(const struct libtrace_event *event);

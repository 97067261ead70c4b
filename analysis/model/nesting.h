/*
 * Which range lies inside which.
 *
 * A thread's push/pop ranges come from the reader with a link to their parent, and each comes when it ends,
 * so children precede the ranges around them. The first half of this file follows those links. Intervals that
 * were recorded whole, such as a backend's operators, have no links. `open_ends` nests them by their times
 * for a timeline, where they must not overlap; operators.h finds their self times. Where tasks take turns on
 * a thread, task_tree.h gives other parents.
 */
#pragma once

#include "analysis/reader/task_tree.h"
#include "analysis/util/memory.h"
#include "libtrace/reader.h"

/* The range in whose self time the event lies, or NULL. A forwarded call only repeats its parent. */
static inline const struct libtrace_event *range_holder(const struct libtrace_event *event)
{
	do
		event = event->parent;
	while (event && event->flags & LIBTRACE_FORWARDED);
	return event;
}

/* The outermost of the ranges around `event` that pass the test, or NULL. A NULL test passes all. */
static inline const struct libtrace_event *
range_outermost(const struct libtrace_event *event, bool (*test)(const struct libtrace_event *, void *),
		void *context)
{
	const struct libtrace_event *outermost = NULL;

	while ((event = event->parent))
		if (!test || test(event, context))
			outermost = event;
	return outermost;
}

/* A memo for each range around the latest event, so that siblings share what is known of their parents. */
struct ancestry {
	struct ancestor {
		const struct libtrace_process *process;
		uint32_t thread;
		int64_t ts_ns;
		const struct libtrace_event *range; /* only while ancestry_derive() works */
		uintptr_t memo;
	} * by_depth; /* the user frees it */
	size_t count;
};

/* The memo of `range`, which is `event` or encloses it. It is 0 if the ancestry meets that range anew. */
static inline uintptr_t *ancestry_memo(struct ancestry *ancestry, const struct libtrace_event *event,
				       const struct libtrace_event *range, size_t depth)
{
	struct ancestor *ancestor;

	while (ancestry->count <= depth)
		APPEND(ancestry->by_depth, ancestry->count);
	ancestor = &ancestry->by_depth[depth];
	if (ancestor->ts_ns != range->ts_ns || ancestor->thread != event->thread ||
	    ancestor->process != event->process)
		*ancestor = (struct ancestor){event->process, event->thread, range->ts_ns, range, 0};
	return &ancestor->memo;
}

/*
 * The memo of the event's parent, or `root` if it has none. Missing memos are derived from the outside in,
 * each from that of the range around it. If `derive` gives 0, so does this.
 */
static inline uintptr_t
ancestry_derive(struct ancestry *ancestry, const struct libtrace_event *event, uintptr_t root,
		uintptr_t (*derive)(uintptr_t outer, const struct libtrace_event *range, void *context),
		void *context)
{
	size_t known = event->depth;
	uintptr_t memo;

	for (const struct libtrace_event *range = event->parent;
	     range && !*ancestry_memo(ancestry, event, range, known - 1); range = range->parent)
		ancestry->by_depth[--known].range = range;
	memo = known ? ancestry->by_depth[known - 1].memo : root;
	for (; memo && known < event->depth; known++)
		memo = ancestry->by_depth[known].memo =
			derive(memo, ancestry->by_depth[known].range, context);
	return memo;
}

/* The ends of the intervals around the present one, outermost first, when they come in INTERVAL_ORDER(). */
struct open_ends {
	int64_t *ends_ns; /* room for `most` */
	size_t most;
	size_t depth;
};

/* Leaves the innermost interval if it is over by `now_ns`. Its end is then ends_ns[depth]. */
static inline bool open_ends_try_leave(struct open_ends *open, int64_t now_ns)
{
	bool over = open->depth && open->ends_ns[open->depth - 1] <= now_ns;

	open->depth -= over;
	return over;
}

/* Whether an interval that begins now and lasts until `end_ns` nests. */
static inline bool open_ends_admit(const struct open_ends *open, int64_t end_ns)
{
	return !open->depth || (open->depth < open->most && end_ns <= open->ends_ns[open->depth - 1]);
}

static inline void open_ends_enter(struct open_ends *open, int64_t end_ns)
{
	open->ends_ns[open->depth++] = end_ns;
}

#include "analysis/model/nesting.h"

#include "analysis/util/memory.h"

uintptr_t *ancestry_memo(struct ancestry *ancestry, const struct libtrace_event *event,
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

uintptr_t ancestry_derive(struct ancestry *ancestry, const struct libtrace_event *event, uintptr_t root,
			  uintptr_t (*derive)(uintptr_t outer, const struct libtrace_event *range,
					      void *context),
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

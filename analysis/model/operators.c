#include "analysis/model/operators.h"

#include "analysis/util/message.h"

#include <stdlib.h>

void run_operators_add(struct run_operators *operators, const struct libtrace_event *event, void *tag)
{
	*APPEND(operators->items, operators->count) = (struct run_operator){
		tag, event->id, event->ts_ns, event->ts_ns + event->dur_ns, event->dur_ns, NULL};
}

static int compare_operators(const void *left, const void *right)
{
	const struct run_operator *a = left;
	const struct run_operator *b = right;

	if (a->lane != b->lane)
		return a->lane < b->lane ? -1 : 1;
	return (a->ts_ns > b->ts_ns) - (a->ts_ns < b->ts_ns)
		       ?: (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

void run_operators_nest(struct run_operators *operators)
{
	if (operators->count)
		qsort(operators->items, operators->count, sizeof(*operators->items), compare_operators);
	for (size_t i = 1; i < operators->count; i++) {
		struct run_operator *op = &operators->items[i];
		struct run_operator *parent = op[-1].lane == op->lane ? op - 1 : NULL;

		while (parent && parent->end_ns < op->end_ns)
			parent = parent->parent;
		op->parent = parent;
		if (parent)
			parent->self_ns = parent->self_ns > op->self_ns ? parent->self_ns - op->self_ns : 0;
	}
}

void run_operators_clear(struct run_operators *operators)
{
	free(operators->items);
	*operators = (struct run_operators){0};
}

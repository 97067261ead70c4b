#include "analysis/model/operators.h"

#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"

/* An inference with more is nested in pieces. */
enum {
	WAITING_MAX = 100000
};

void operators_take(struct operators *operators, uint64_t inference, struct backend_operator op)
{
	if (inference != operators->inference || operators->count == WAITING_MAX)
		operators_flush(operators);
	operators->inference = inference;
	*APPEND(operators->waiting, operators->count) = op;
}

void operators_add(struct operators *operators, const struct libtrace_event *event, uint64_t inference,
		   void *row)
{
	operators_take(operators, inference,
		       (struct backend_operator){row, event->id, event->ts_ns, event->ts_ns + event->dur_ns,
						 event->dur_ns, NULL});
}

static int compare_operators(const void *left, const void *right)
{
	const struct backend_operator *a = left;
	const struct backend_operator *b = right;

	return ORDER(a->lane, b->lane) ?: INTERVAL_ORDER(a, b);
}

void operators_flush(struct operators *operators)
{
	SORT(operators->waiting, operators->count, compare_operators);
	for (size_t i = 1; i < operators->count; i++) {
		struct backend_operator *op = &operators->waiting[i];
		struct backend_operator *parent = op[-1].lane == op->lane ? op - 1 : NULL;

		while (parent && parent->end_ns < op->end_ns)
			parent = parent->parent;
		op->parent = parent;
		if (parent)
			parent->self_ns = parent->self_ns > op->self_ns ? parent->self_ns - op->self_ns : 0;
	}
	for (size_t i = 0; i < operators->count; i++)
		operators->take(&operators->waiting[i], operators->inference, operators->context);
	free(operators->waiting);
	operators->waiting = NULL;
	operators->count = 0;
}

#include "analysis/questions/explain/turns.h"

#include <sys/param.h>

struct walk {
	struct turns turns;
	void (*visit)(const struct task_node *, void *);
	void *context;
};

static void add_turn(struct turns *turns, const struct task_node *node, int64_t from_ns, int64_t to_ns)
{
	if (to_ns > from_ns)
		*APPEND(turns->items, turns->count) =
			(struct turn){node, from_ns, to_ns, (double)(to_ns - from_ns)};
}

/* Goes back in time from `to_ns`. */
static void divide(struct walk *walk, const struct task_node *node, int64_t from_ns, int64_t to_ns)
{
	for (const struct task_node *held = node->last_held; held; held = held->held_before) {
		int64_t start_ns = MAX(held->ts_ns, from_ns);
		int64_t end_ns = MIN(held->end_ns, to_ns);

		walk->visit(held, walk->context);
		if (end_ns > start_ns) {
			add_turn(&walk->turns, node, end_ns, to_ns);
			to_ns = start_ns;
		}
		divide(walk, held, start_ns, end_ns);
	}
	add_turn(&walk->turns, node, from_ns, to_ns);
}

struct turns turns_of(const struct task_node *node, void (*visit)(const struct task_node *, void *),
		      void *context)
{
	struct walk walk = {.visit = visit, .context = context};

	divide(&walk, node, node->ts_ns, node->end_ns);
	return walk.turns;
}

size_t turn_before(const struct turns *turns, int64_t ns)
{
	size_t low = 0;

	for (size_t high = turns->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (turns->items[middle].from_ns >= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#include "analysis/util/search_tree.h"

#include <search.h>

struct walk {
	void (*visit)(void *item, void *context);
	void *context;
};

static __thread struct walk current;

static void visit_node(const void *node, VISIT when, int depth)
{
	(void)depth;
	if (when == postorder || when == leaf)
		current.visit(*(void *const *)node, current.context);
}

void search_tree_walk(const void *root, void (*visit)(void *item, void *context), void *context)
{
	/* A visitor may run a handler of the caller's, which may read another trace. */
	struct walk outer = current;

	current = (struct walk){visit, context};
	twalk(root, visit_node);
	current = outer;
}

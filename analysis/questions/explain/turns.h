/*
 * Divides a range among the ranges of the tasks that it holds. They run side by side, so each instant goes to
 * the one that ended last, since that is the one that it waited for.
 */
#pragma once

#include "analysis/model/nesting.h"

struct turn {
	const struct task_node *node;
	int64_t from_ns;
	int64_t to_ns;
	double left_ns; /* that no pushed range has claimed */
};

/* Latest first. The user frees the items. */
struct turns {
	struct turn *items;
	size_t count;
};

/* `visit` gets each range within `node`, whether it has a turn or not. */
struct turns turns_of(const struct task_node *node, void (*visit)(const struct task_node *, void *),
		      void *context);
/* The index of the latest turn that began before `ns`; the count if none did. */
size_t turn_before(const struct turns *turns, int64_t ns);

/* Call paths with their total and self time, over all threads and processes, in bounded memory. */
#pragma once

#include "analysis/model/nesting.h"
#include "analysis/model/summary.h"

/* Paths past either limit end in a node named OTHER_NAMES, so no time is lost. Names that have no row share
 * one too. */
enum {
	TREE_NODES_MAX = 100000,
	TREE_DEPTH_MAX = 200
};

/*
 * The finished, nested ranges with one path. A range that is open or filtered out still gives its children
 * their path: total_ns is never less than self_ns and the children's totals together, unless
 * ranges overlap or are those of tasks.
 */
struct tree_node {
	const struct row_key *row;
	uint64_t count;
	uint64_t total_ns;
	uint64_t self_ns;
	uint64_t below_ns; /* the self time of this node and of all below it */
	struct tree_node **children;
	size_t child_count;
	struct tree_node *parent; /* NULL for the root */
	uint32_t depth;           /* 0 for the root */
	bool is_task;
	struct tree_node *merged; /* in a share: the same path in the whole */
};

struct tree {
	struct tree_node *root; /* has an empty name; its children are the outermost ranges */
	bool overlaps;          /* a range ended while a later one stayed open */
	bool took_turns;        /* a later one of its row, so the paths mix unrelated work */
	bool truncated;         /* some paths end in OTHER_NAMES */
	struct rows names;
	struct naming *naming; /* the whole owns it */
	struct dictionary nodes;
	struct tree_name *other;
	struct ancestry ancestry;
	bool in_order;
};

/* Children are listed by count, total or self time, else by name. Free the tree whatever the result. */
int tree_gather(struct tree *tree, struct libtrace_reader *reader, enum metric order);
void tree_free(struct tree *tree);

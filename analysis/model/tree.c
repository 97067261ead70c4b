#include "analysis/model/tree.h"

#include "analysis/model/events.h"
#include "analysis/model/names.h"
#include "analysis/util/memory.h"

/* It remembers its latest node, which spares most events a look-up. */
struct tree_name {
	struct row_key row;
	struct tree_node *latest;
};

/* NULL if there are too many names. */
static struct tree_name *name_for(struct tree *tree, struct row_key key)
{
	return rows_get(&tree->names, key) ?: rows_are_chosen(&tree->names) ? tree->other : NULL;
}

static struct tree_node *add_node(struct tree *tree, struct tree_node *parent, const struct tree_name *name)
{
	const void *key[] = {parent, name};
	struct tree_node *node = dictionary_get(&tree->nodes, key, sizeof(key));

	if (!node->row) {
		*node = (struct tree_node){.row = &name->row, .parent = parent, .depth = parent->depth + 1};
		*APPEND(parent->children, parent->child_count) = node;
	}
	return node;
}

static struct tree_node *child_of(struct tree *tree, struct tree_node *parent, struct tree_name *name)
{
	const void *key[] = {parent, name};
	struct tree_node *node;

	if (name->latest && name->latest->parent == parent)
		return name->latest;
	node = dictionary_find(&tree->nodes, key, sizeof(key));
	if (node)
		return name->latest = node;
	if (tree->nodes.count > TREE_NODES_MAX || parent->depth >= TREE_DEPTH_MAX)
		name = tree->other;
	tree->truncated |= name == tree->other;
	if (name == tree->other && parent->row == &name->row)
		return parent;
	return name->latest = add_node(tree, parent, name);
}

/* NULL if there are too many names. */
static struct tree_node *node_of_task(struct tree *tree, const struct task_node *task)
{
	struct tree_node *outer = task->parent ? node_of_task(tree, task->parent) : tree->root;
	struct tree_name *name = outer ? name_for(tree, key_of_label(task->label, 0)) : NULL;

	return name ? child_of(tree, outer, name) : NULL;
}

/* The node of a range that lies in `outer` on its thread; 0 if there are too many names. */
static inline uintptr_t node_of(uintptr_t outer, const struct libtrace_event *range, void *tree)
{
	const struct task_node *task = range->encoded_sizes[0] ? task_parent(range) : NULL;
	struct libtrace_label *label = range->label;

	if (task && !(outer = (uintptr_t)node_of_task(tree, task)))
		return 0;
	if (range->flags & LIBTRACE_FORWARDED)
		return outer;
	if (!label->memo && !(label->memo = name_for(tree, key_of_label(label, 0))))
		return 0;
	return (uintptr_t)child_of(tree, (struct tree_node *)outer, label->memo);
}

static int check_size(const struct tree *tree)
{
	return !tree->in_order && tree->nodes.count > TREE_NODES_MAX ? PASS_TOO_MANY_ROWS : 0;
}

static int add_range(const struct libtrace_event *range, void *share)
{
	struct tree *tree = share;
	struct tree_node *node;
	uintptr_t outer;

	if (range_is_apart(range) || range->flags & RANGE_UNCOUNTED)
		return 0;
	outer = ancestry_derive(&tree->ancestry, range, (uintptr_t)tree->root, node_of, tree);
	node = outer ? (struct tree_node *)node_of(outer, range, tree) : NULL;
	if (!node)
		return PASS_TOO_MANY_NAMES;
	tree->overlaps |= range->flags & LIBTRACE_CROSSING;
	tree->took_turns |= range_took_turns(range);
	node->is_task |= range->flags & LIBTRACE_TASK;
	node->count += range_calls(range);
	node->self_ns += (uint64_t)range->self_ns;
	/* Directly below OTHER_NAMES, the enclosing range brings this time to the same node. */
	node->total_ns += (uintptr_t)node == outer ? 0 : (uint64_t)range->dur_ns;
	return check_size(tree);
}

static void begin(void *share, const struct pass *pass)
{
	static const struct row_key no_name = {"", "", "", 0, "", false};
	struct tree *tree = share;

	tree->in_order = pass->order == PASS_IN_ORDER;
	tree->names = ROWS_OF(struct tree_name, NAMES_MAX + 1);
	rows_follow_naming(&tree->names, pass);
	tree->other = rows_force(&tree->names, (struct row_key){.name = OTHER_NAMES});
	tree->nodes.value_size = sizeof(struct tree_node);
	tree->root = dictionary_get(&tree->nodes, "", 0);
	tree->root->row = &no_name;
}

/* A node is always made after its parent, whose `merged` is thus known. */
static int merge(void *whole, void *share)
{
	struct tree *into = whole;
	struct tree *from = share;

	from->root->merged = into->root;
	for (size_t i = 1; i < from->nodes.count; i++) {
		struct tree_node *node = from->nodes.values[i];
		struct tree_name *name = name_for(into, *node->row);

		if (!name)
			return PASS_TOO_MANY_NAMES;
		node->merged = child_of(into, node->parent->merged, name);
		node->merged->is_task |= node->is_task;
		node->merged->count += node->count;
		node->merged->total_ns += node->total_ns;
		node->merged->self_ns += node->self_ns;
	}
	into->overlaps |= from->overlaps;
	into->took_turns |= from->took_turns;
	into->truncated |= from->truncated;
	return check_size(into);
}

static void release(void *share)
{
	tree_free(share);
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct tree_node *a = *(struct tree_node *const *)left;
	const struct tree_node *b = *(struct tree_node *const *)right;
	enum metric order = *(enum metric *)context;

	return (order == METRIC_COUNT   ? ORDER(b->count, a->count)
		: order == METRIC_TOTAL ? ORDER(b->total_ns, a->total_ns)
		: order == METRIC_SELF  ? ORDER(b->self_ns, a->self_ns)
					: 0)
		       ?: row_key_order(a->row, b->row);
}

static void settle(const struct tree *tree, struct tree_node *node, enum metric order)
{
	uint64_t inside_ns = node->self_ns;

	node->below_ns = node->self_ns;
	for (size_t i = 0; i < node->child_count; i++) {
		const struct tree_node *child = node->children[i];

		node->below_ns += child->below_ns;
		/* Tasks run side by side, and may outlast the range that made them. */
		if (child->is_task && node->count)
			continue;
		/* The totals of ranges that overlap add up to more time than there was. */
		inside_ns += tree->overlaps ? child->below_ns : child->total_ns;
		if (node->total_ns < child->total_ns)
			node->total_ns = child->total_ns;
	}
	if (node->total_ns < inside_ns)
		node->total_ns = inside_ns;
	if (node->child_count)
		qsort_r(node->children, node->child_count, sizeof(struct tree_node *), compare_nodes, &order);
}

int tree_gather(struct tree *tree, struct libtrace_reader *reader, enum metric order)
{
	const struct pass pass = {.types = LIBTRACE_RANGE,
				  .names_enclosing = true,
				  .naming = allocate(1, sizeof(struct naming)),
				  .visit = add_range,
				  .share = {sizeof(*tree), begin, merge, release}};
	int result = pass_gather(reader, pass, tree);

	tree->naming = pass.naming;
	if (result)
		return -1;
	for (size_t i = tree->nodes.count; i--;)
		settle(tree, tree->nodes.values[i], order);
	return 0;
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes.count; i++)
		free(((struct tree_node *)tree->nodes.values[i])->children);
	dictionary_free(&tree->nodes);
	dictionary_free(&tree->names.all);
	free(tree->ancestry.by_depth);
	naming_free(tree->naming);
}

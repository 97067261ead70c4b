#include "analysis/model/tree.h"

#include "analysis/model/rows.h"
#include "analysis/util/message.h"

#include <stdlib.h>

enum {
	TOO_MANY_NAMES = 1,
	CATEGORY_BYTES = 64
};

/* It remembers its latest node, which spares most events a look-up. */
struct tree_name {
	const char *category;
	const char *name;
	struct tree_node *latest;
};

/* The node of the range that was last seen at one depth. */
struct level {
	const struct libtrace_process *process;
	uint32_t thread;
	int64_t ts_ns;
	struct tree_node *node;
};

struct gathering {
	struct tree *tree;
	struct tree_name *other;
	struct level *levels;
	size_t level_count;
	struct libtrace_label **path; /* as long as `levels` */
};

static struct tree_name *add_name(struct tree *tree, const char *key, size_t key_size)
{
	struct tree_name *name = dictionary_get(&tree->names, key, key_size);

	name->category = dictionary_key(&tree->names, name, NULL);
	name->name = strchr(name->category, '\0') + 1;
	return name;
}

/* NULL if the names must be folded first. */
static struct tree_name *name_for(struct gathering *gathering, const struct libtrace_label *label)
{
	struct tree *tree = gathering->tree;
	char key[CATEGORY_BYTES + NAME_TEXT_BYTES + 1];
	char *end = put_folded_name(stpcpy(key, label->category) + 1, label->name, tree->digits_folded);

	if (tree->names.count <= SUMMARY_NAMES_MAX)
		return add_name(tree, key, (size_t)(end - key));
	return dictionary_find(&tree->names, key, (size_t)(end - key))
		       ?: (tree->digits_folded ? gathering->other : NULL);
}

static struct tree_node *add_node(struct tree *tree, struct tree_node *parent, const struct tree_name *name)
{
	const void *key[] = {parent, name};
	struct tree_node *node = dictionary_get(&tree->nodes, key, sizeof(key));

	if (!node->name) {
		*node = (struct tree_node){.category = name->category,
					   .name = name->name,
					   .parent = parent,
					   .depth = parent->depth + 1};
		*APPEND(parent->children, parent->child_count) = node;
	}
	return node;
}

static struct tree_node *child_of(struct gathering *gathering, struct tree_node *parent,
				  struct tree_name *name)
{
	struct tree *tree = gathering->tree;
	const void *key[] = {parent, name};
	struct tree_node *node;

	if (name->latest && name->latest->parent == parent)
		return name->latest;
	if (parent->name == gathering->other->name)
		return parent;
	node = dictionary_find(&tree->nodes, key, sizeof(key));
	if (node)
		return name->latest = node;
	if (tree->nodes.count > TREE_NODES_MAX || parent->depth >= TREE_DEPTH_MAX)
		name = gathering->other;
	tree->truncated |= name == gathering->other;
	return name->latest = add_node(tree, parent, name);
}

static void reach_depth(struct gathering *gathering, size_t depth)
{
	while (gathering->level_count <= depth) {
		size_t count = gathering->level_count;

		APPEND(gathering->path, count);
		APPEND(gathering->levels, gathering->level_count);
	}
}

/* Climbs from the range to the innermost one whose node is known. Returns the first depth without a node. */
static size_t climb(struct gathering *gathering, const struct libtrace_event *event)
{
	size_t depth = (size_t)event->depth + 1;

	reach_depth(gathering, event->depth);
	for (const struct libtrace_event *range = event; range; range = range->parent, depth--) {
		struct level *level = &gathering->levels[depth - 1];

		if (range != event && level->ts_ns == range->ts_ns && level->thread == event->thread &&
		    level->process == event->process)
			break;
		*level = (struct level){event->process, event->thread, range->ts_ns, NULL};
		gathering->path[depth - 1] = range->flags & LIBTRACE_FORWARDED ? NULL : range->label;
	}
	return depth;
}

static int add_range(const struct libtrace_event *range, void *context)
{
	struct gathering *gathering = context;
	struct tree_node *parent = NULL;
	struct tree_node *node;
	size_t depth;

	if (range->flags & (LIBTRACE_ASYNC | LIBTRACE_OPEN | LIBTRACE_CUT | LIBTRACE_FORWARDED))
		return 0;
	depth = climb(gathering, range);
	node = depth ? gathering->levels[depth - 1].node : gathering->tree->root;
	for (; depth <= range->depth; gathering->levels[depth++].node = node) {
		struct libtrace_label *label = gathering->path[depth];

		if (!label)
			continue;
		if (!label->memo && !(label->memo = name_for(gathering, label)))
			return TOO_MANY_NAMES;
		parent = node;
		node = child_of(gathering, parent, label->memo);
	}
	node->count++;
	node->self_ns += (uint64_t)range->self_ns;
	/* Below OTHER_NAMES, the enclosing range brings this time to the same node. */
	node->total_ns += node == parent ? 0 : (uint64_t)range->dur_ns;
	return 0;
}

static bool try_gather(struct tree *tree, struct libtrace_reader *reader, bool fold_digits)
{
	static const char other_key[] = "\0" OTHER_NAMES;
	struct gathering gathering = {.tree = tree};
	int result;

	*tree = (struct tree){.digits_folded = fold_digits,
			      .names = {.value_size = sizeof(struct tree_name)},
			      .nodes = {.value_size = sizeof(struct tree_node)}};
	tree->root = dictionary_get(&tree->nodes, "", 0);
	tree->root->category = tree->root->name = "";
	gathering.other = add_name(tree, other_key, sizeof(other_key) - 1);
	result = libtrace_read(reader, LIBTRACE_RANGE, add_range, &gathering);
	if (result < 0)
		fail("%s", libtrace_error(reader));
	free(gathering.levels);
	free(gathering.path);
	return !result;
}

static int compare_totals(const void *left, const void *right)
{
	const struct tree_node *a = *(struct tree_node *const *)left;
	const struct tree_node *b = *(struct tree_node *const *)right;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category);
}

static void settle(struct tree_node *node)
{
	uint64_t inside_ns = node->self_ns;

	for (size_t i = 0; i < node->child_count; i++)
		inside_ns += node->children[i]->total_ns;
	if (node->total_ns < inside_ns)
		node->total_ns = inside_ns;
	if (node->child_count)
		qsort(node->children, node->child_count, sizeof(struct tree_node *), compare_totals);
}

void tree_gather(struct tree *tree, struct libtrace_reader *reader)
{
	if (!try_gather(tree, reader, false)) {
		tree_free(tree);
		try_gather(tree, reader, true);
	}
	/* A node is always made after its parent. */
	for (size_t i = tree->nodes.count; i--;)
		settle(tree->nodes.values[i]);
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes.count; i++)
		free(((struct tree_node *)tree->nodes.values[i])->children);
	dictionary_free(&tree->nodes);
	dictionary_free(&tree->names);
}

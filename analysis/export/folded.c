/* Folded stacks for flame graphs: a line for each call path, with its self time in nanoseconds. */
#include "analysis/export/export.h"
#include "analysis/model/events.h"
#include "analysis/model/tree.h"
#include "analysis/util/message.h"
#include "analysis/util/visible.h"

#include <inttypes.h>
#include <string.h>

/* The format has no escape for its separator, and no room for an empty frame. */
static void put_frame(FILE *out, const struct row_key *row)
{
	SCOPED char *name = name_title(row->domain, row->name);
	SCOPED char *frame = text_copy(name[strspn(name, " ")] ? name : "(unnamed)");

	for (char *at = frame; (at = strchr(at, ';'));)
		*at = ':';
	put_terminal(out, frame);
}

static void put_path(FILE *out, const struct tree_node *node)
{
	if (node->depth > 1) {
		put_path(out, node->parent);
		putc_unlocked(';', out);
	}
	put_frame(out, node->row);
}

static void write_children(FILE *out, const struct tree_node *node)
{
	for (size_t i = 0; i < node->child_count; i++) {
		const struct tree_node *child = node->children[i];

		if (child->self_ns) {
			put_path(out, child);
			fprintf(out, " %" PRIu64 "\n", child->self_ns);
		}
		write_children(out, child);
	}
}

int export_folded(struct libtrace_reader *reader, FILE *out)
{
	struct tree tree;
	int result = tree_gather(&tree, reader, METRIC_TOTAL);

	if (!result)
		write_children(out, tree.root);
	if (tree.names.fold_digits)
		warn("there are too many names, so those that differ only in their digits are merged");
	if (tree.truncated)
		warn("there are too many call paths, or too deep ones, so some are merged");
	if (tree.took_turns)
		warn("ranges of one name took turns on a thread, so call paths mix their work; " TURNS_ADVICE);
	tree_free(&tree);
	return result;
}

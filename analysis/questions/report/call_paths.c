/* The report's call paths. */
#include "analysis/questions/report/views.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>

/* Deeper rows give their depth as a number, which leaves room for the name. */
enum {
	INDENTS_MAX = 16
};

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct tree_node *a = *(struct tree_node *const *)left;
	const struct tree_node *b = *(struct tree_node *const *)right;
	enum metric order = *(enum metric *)context;

	if (order == METRIC_COUNT && a->count != b->count)
		return a->count > b->count ? -1 : 1;
	if (order == METRIC_SELF && a->self_ns != b->self_ns)
		return a->self_ns > b->self_ns ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category);
}

void report_add_tree(struct report *report)
{
	report->tree = allocate(1, sizeof(*report->tree));
	tree_gather(report->tree, report->reader);
	for (size_t i = 0; report->order != METRIC_TOTAL && i < report->tree->nodes.count; i++) {
		struct tree_node *node = report->tree->nodes.values[i];

		if (node->child_count)
			qsort_r(node->children, node->child_count, sizeof(struct tree_node *), compare_nodes,
				&report->order);
	}
}

static size_t children_shown(const struct report *report, const struct tree_node *node)
{
	return node->child_count < report->top ? node->child_count : report->top;
}

/* Markdown drops leading spaces, so it gets dots. */
static void add_indented(struct table *table, const struct page *page, uint32_t depth, const char *name)
{
	char indent[4 * INDENTS_MAX + 1] = "";
	char *end = indent;
	char *cell;

	for (uint32_t i = 0; i < depth && i < INDENTS_MAX; i++)
		end = stpcpy(end, page->markdown ? "· " : "  ");
	cell = depth > INDENTS_MAX ? text_format("%s[%u] %s", indent, depth, name)
				   : text_format("%s%s", indent, name);
	table_add(table, cell);
	free(cell);
}

static void add_figures(struct table *table, const struct tree_node *node, uint64_t whole_ns)
{
	char share[16];

	snprintf(share, sizeof(share), "%.1f%%", 100 * (double)node->total_ns / (double)(whole_ns ?: 1));
	table_add(table, node->category);
	table_add(table, human_count(node->count).text);
	table_add(table, human_time((double)node->total_ns).text);
	table_add(table, human_time((double)node->self_ns).text);
	table_add(table, share);
}

static void add_children(struct table *table, const struct page *page, const struct report *report,
			 const struct tree_node *node)
{
	size_t shown = children_shown(report, node);
	struct tree_node rest = {.category = ""};
	char name[48];

	for (size_t i = 0; i < shown; i++) {
		add_indented(table, page, node->depth, node->children[i]->name);
		add_figures(table, node->children[i], report->tree->root->total_ns);
		add_children(table, page, report, node->children[i]);
	}
	if (shown == node->child_count)
		return;
	for (size_t i = shown; i < node->child_count; i++) {
		rest.count += node->children[i]->count;
		rest.total_ns += node->children[i]->total_ns;
		rest.self_ns += node->children[i]->self_ns;
	}
	snprintf(name, sizeof(name), "... and %zu more", node->child_count - shown);
	add_indented(table, page, node->depth, name);
	add_figures(table, &rest, report->tree->root->total_ns);
}

void report_write_tree_table(const struct report *report, struct page *page)
{
	struct table table;

	table_begin(&table, "<name,<category,count,total,self,share");
	add_children(&table, page, report, report->tree->root);
	table_print(&table, page, "Call paths");
	if (!report->tree->root->child_count)
		page_sentence(page, "No call paths: they are made of finished push/pop ranges.");
}

static void put_json_children(FILE *out, const struct report *report, const struct tree_node *node)
{
	fputc('[', out);
	for (size_t i = 0; i < children_shown(report, node); i++) {
		const struct tree_node *child = node->children[i];

		fprintf(out, "%s\n  {\"cat\":\"%s\",\"name\":", i ? "," : "", child->category);
		put_json_string(out, child->name);
		fprintf(out, ",\"count\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"self_ns\":%" PRIu64,
			child->count, child->total_ns, child->self_ns);
		fputs(",\"children\":", out);
		put_json_children(out, report, child);
		fputc('}', out);
	}
	fputc(']', out);
}

void report_write_tree_member(const struct report *report, FILE *out)
{
	fprintf(out, ",\n \"tree_truncated\":%s,\"tree\":", report->tree->truncated ? "true" : "false");
	put_json_children(out, report, report->tree->root);
}

/* Rows are numbered from 1. Returns the last number used. */
static size_t put_csv_children(FILE *out, const struct report *report, const struct tree_node *node,
			       size_t id)
{
	size_t last = id;

	for (size_t i = 0; i < children_shown(report, node); i++) {
		const struct tree_node *child = node->children[i];

		fprintf(out, "%zu,%zu,%u,%s,", ++last, id, node->depth, child->category);
		put_csv_field(out, child->name);
		fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", child->count, child->total_ns,
			child->self_ns);
		last = put_csv_children(out, report, child, last);
	}
	return last;
}

void report_write_tree_csv(const struct report *report, FILE *out)
{
	fputs("id,parent,depth,cat,name,count,total_ns,self_ns\n", out);
	put_csv_children(out, report, report->tree->root, 0);
}

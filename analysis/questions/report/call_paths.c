/* The report's call paths. */
#include "analysis/questions/report/sections.h"

static void add_path(struct table *table, enum audience audience, const struct report *report,
		     const struct tree_node *node)
{
	double percent = 100 * (double)node->total_ns / (double)(report->tree.root->total_ns ?: 1);

	row_begin(table, audience)->depth = node->depth ? node->depth - 1 : 0;
	report_add_name(table, node->row);
	row_add(table, "count", "count", value_count(node->count));
	row_add(table, "total", "total_ns", value_duration(node->total_ns));
	row_add(table, "self", "self_ns", value_duration(node->self_ns));
	row_add(table, "share", NULL, value_numeral("%.1f%%", percent));
}

static void add_children(struct table *table, const struct report *report, const struct tree_node *node)
{
	size_t shown = rows_shown(report, node->child_count);
	struct short_text name = short_format("... and %zu more", node->child_count - shown);
	struct tree_node rest = {.row = &(struct row_key){.category = "", .name = name.text},
				 .depth = node->depth + 1};

	for (size_t i = 0; i < shown; i++) {
		add_path(table, FOR_ALL, report, node->children[i]);
		add_children(table, report, node->children[i]);
	}
	for (size_t i = shown; i < node->child_count; i++) {
		rest.count += node->children[i]->count;
		rest.total_ns += node->children[i]->total_ns;
		rest.self_ns += node->children[i]->self_ns;
	}
	if (shown < node->child_count)
		add_path(table, FOR_PEOPLE, report, &rest);
}

struct table *report_call_paths(const struct report *report)
{
	struct table *table = table_new(report->answer, TABLE_TREE);

	add_path(table, FOR_NOBODY, report, report->tree.root);
	add_children(table, report, report->tree.root);
	answer_show(report->answer, "Call paths", table);
	if (!report->tree.root->child_count)
		answer_say(report->answer, "No call paths: they are made of finished push/pop ranges.");
	return table;
}

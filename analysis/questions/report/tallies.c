/* The report's statistics by name: ranges, marks and counters. */
#include "analysis/model/authors.h"
#include "analysis/questions/report/sections.h"

#include <string.h>

enum {
	IMPORTS_SHOWN = 10
};

void report_add_metrics(struct table *table, const struct tally *tally)
{
	bool has_async = tally->async_count;
	struct short_text self =
		tally->apart_count == tally->durations.count
			? short_format("async")
			: short_format("%s + async", human_time((double)tally->self_ns).text);

#define X(constant, title, key, type, value)                                                       \
	row_add(table, title, key,                                                                 \
		shown_as(tally->apart_count &&METRIC_##constant == METRIC_SELF ? self.text : NULL, \
			 value_##type(value)));
	METRIC_TABLE(X)
#undef X
	row_add_trailing(table, "async", known_if(has_async, value_flag(true)));
	row_add_optional(table, "async_count", known_if(has_async, value_count(tally->async_count)));
}

void report_say_left_out(const struct report *report, size_t count, const char *what)
{
	if (count > report->request->top)
		answer_say(report->answer, "... and %zu more%s", count - report->request->top, what);
}

static struct value usage_of(const struct usage *usage, enum usage_kind kind, struct value value)
{
	return known_if(usage->recorded[kind], value);
}

static void add_range(struct table *table, enum audience audience, const struct tally *tally)
{
	const struct usage *usage = &tally->total.nested.usage;

	row_begin(table, audience);
	report_add_name(table, &tally->row);
	report_add_metrics(table, tally);
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++)
		row_add_optional(table, usage_key(kind),
				 usage_of(usage, kind, value_count(usage->totals[kind])));
	row_add_optional(table, "waiting_ns", usage_of(usage, USAGE_CPU, value_duration(usage->waiting_ns)));
}

static bool is_import(const struct tally *tally)
{
	return !strcmp(tally->row.category, "python_runtime") &&
	       !strncmp(tally->row.name, "import ", strlen("import "));
}

/* A Python program imports hundreds of packages. People get the first few, unless they have asked for no
 * other rows. */
static size_t imports_shown(const struct tally_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (!is_import(list->items[i]))
			return IMPORTS_SHOWN;
	return SIZE_MAX;
}

struct table *report_ranges(const struct report *report)
{
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	size_t most_imports = imports_shown(list);
	size_t imports = 0;
	size_t shown[2] = {0}; /* a runtime's names must not push the program's own out of a summary */

	add_range(table, FOR_NOBODY, &(struct tally){.row.name = ""});
	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];
		size_t *count =
			&shown[report->request->is_brief && row_author(&tally->row) == AUTHOR_RUNTIME];

		if (*count < report->request->top) {
			add_range(table,
				  is_import(tally) && ++imports > most_imports ? FOR_PROGRAMS : FOR_ALL,
				  tally);
			++*count;
		}
	}
	/* On a page, a view takes its place. */
	if (!report->request->split && !report->request->tree) {
		answer_show(report->answer, "Ranges", table);
		if (imports > most_imports)
			answer_say(report->answer, "... and %zu more imports, which --name 'import *' shows",
				   imports - most_imports);
		if (list->count > shown[0] + shown[1])
			answer_say(report->answer, "... and %zu more", list->count - shown[0] - shown[1]);
	}
	return table;
}

/* Programs have these figures among those of the ranges. */
void report_usage(const struct report *report)
{
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	size_t most_imports = imports_shown(list);
	size_t imports = 0;

	for (size_t i = 0; i < rows_shown(report, list->count); i++) {
		const struct tally *tally = list->items[i];
		const struct usage *usage = &tally->total.nested.usage;
		const uint64_t *totals = usage->totals;

		if (is_import(tally) && ++imports > most_imports)
			continue;
		if (!usage->recorded[USAGE_CPU] && !usage->recorded[USAGE_PAGE_FAULTS] &&
		    !usage->recorded[USAGE_CONTEXT_SWITCHES])
			continue;
		row_begin(table, FOR_PEOPLE);
		report_add_name(table, &tally->row);
		row_add(table, "total", NULL, value_duration(metric_of(tally, METRIC_TOTAL)));
		row_add(table, "cpu", NULL, usage_of(usage, USAGE_CPU, value_duration(totals[USAGE_CPU])));
		row_add(table, "waiting", NULL,
			usage_of(usage, USAGE_CPU, value_duration(usage->waiting_ns)));
		row_add(table, "page faults", NULL,
			usage_of(usage, USAGE_PAGE_FAULTS, value_count(totals[USAGE_PAGE_FAULTS])));
		row_add(table, "context switches", NULL,
			usage_of(usage, USAGE_CONTEXT_SWITCHES, value_count(totals[USAGE_CONTEXT_SWITCHES])));
	}
	answer_show(report->answer, "Working and waiting", table);
}

struct table *report_marks(const struct report *report)
{
	const struct tally_list *list = &report->summary.marks;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < rows_shown(report, list->count); i++) {
		row_begin(table, FOR_ALL);
		report_add_name(table, &list->items[i]->row);
		row_add(table, "count", "count", value_count(list->items[i]->count));
	}
	answer_show(report->answer, "Marks", table);
	report_say_left_out(report, list->count, "");
	return table;
}

static void add_level(struct table *table, const char *name, const struct tally *counter, double value)
{
	row_add(table, name, name, shown_as(human_value(counter->row.detail, value).text, value_real(value)));
}

struct table *report_counters(const struct report *report)
{
	const struct tally_list *list = &report->summary.counters;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < list->count && !report->request->is_brief; i++) {
		const struct tally *tally = list->items[i];

		row_begin(table, FOR_ALL);
		row_add(table, NULL, "cat", value_text(tally->row.category));
		row_add(table, "name", "name", value_text(tally->row.name));
		row_add(table, "key", NULL, value_text(tally->row.detail));
		row_add(table, "samples", "count", value_count(tally->count));
		row_add(table, NULL, "key", value_text(tally->row.detail));
		add_level(table, "min", tally, tally->min);
		add_level(table, "mean", tally, tally->sum / (double)tally->count);
		add_level(table, "max", tally, tally->max);
	}
	answer_show(report->answer, "Counters", table);
	return table;
}

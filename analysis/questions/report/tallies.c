/* The report's statistics by name: ranges, whole and by place, marks and counters. */
#include "analysis/questions/report/sections.h"

/* For the row that only defines a table's columns. */
static const struct tally no_tally = {.row = {"", "", "", 0}};

static void add_metrics(struct table *table, const struct tally *tally)
{
#define X(constant, title, key, type, value) row_add(table, title, key, value_##type(value));
	METRIC_TABLE(X)
#undef X
}

static void say_left_out(const struct report *report, size_t count, const char *what)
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
	const struct usage *usage = &tally->usage;

	row_begin(table, audience);
	row_add_name(table, tally->row.category, tally->row.name);
	add_metrics(table, tally);
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++)
		row_add_optional(table, usage_key(kind),
				 usage_of(usage, kind, value_count(usage->totals[kind])));
	row_add_optional(table, "waiting_ns", usage_of(usage, USAGE_CPU, value_duration(usage->waiting_ns)));
}

struct table *report_ranges(const struct report *report)
{
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	add_range(table, FOR_NOBODY, &no_tally);
	for (size_t i = 0; i < rows_shown(report, list->count); i++)
		add_range(table, FOR_ALL, list->items[i]);
	/* On a page, a view takes its place. */
	if (!report->request->split && !report->request->tree) {
		answer_show(report->answer, "Ranges", table);
		say_left_out(report, list->count, "");
	}
	return table;
}

const char *split_name(enum split_by by)
{
	return (const char *[]){
		[BY_THREAD] = "thread", [BY_PROCESS] = "process", [BY_RANK] = "rank", [BY_SITE] = "site"}[by];
}

static void add_place(struct table *table, const struct split_part *part, const char *name,
		      struct value value)
{
	row_add(table, name, name, part->is_rest ? shown_as("rest", known_if(false, value)) : value);
}

static void add_part(struct table *table, enum audience audience, enum split_by by,
		     const struct split_part *part)
{
	const struct libtrace_process *process =
		part->place.process ?: &(struct libtrace_process){.rank = part->place.rank};
	const char *site = part->place.site;

	row_begin(table, audience);
	row_add_name(table, part->whole->row.category, part->whole->row.name);
	if (by == BY_THREAD || by == BY_PROCESS)
		add_place(table, part, "pid", value_integer(process->pid));
	if (by == BY_THREAD) {
		add_place(table, part, "tid", value_integer(part->place.tid));
		add_place(table, part, "thread", value_text(part->thread_name));
	}
	if (by == BY_PROCESS || by == BY_RANK)
		add_place(table, part, "rank", known_if(process->rank >= 0, value_integer(process->rank)));
	if (by == BY_PROCESS)
		add_place(table, part, "host", value_text(process->host));
	if (by == BY_SITE)
		add_place(table, part, "site", value_text(site && *site ? site : NULL));
	add_metrics(table, &part->tally);
	row_add_optional(table, "rest", known_if(part->is_rest, value_flag(true)));
}

struct table *report_split(const struct report *report)
{
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	enum split_by by = report->request->by;

	add_part(table, FOR_NOBODY, by, &(struct split_part){.whole = &no_tally});
	for (size_t i = 0; i < rows_shown(report, list->count); i++) {
		struct part_list parts = split_parts(&report->split, list->items[i]);

		for (size_t j = 0; j < parts.count; j++)
			add_part(table, FOR_ALL, by, parts.items[j]);
	}
	answer_show(report->answer, short_format("Ranges by %s", split_name(by)).text, table);
	say_left_out(report, list->count, " names");
	return table;
}

/* Programs have these figures among those of the ranges. */
void report_usage(const struct report *report)
{
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < rows_shown(report, list->count); i++) {
		const struct tally *tally = list->items[i];
		const struct usage *usage = &tally->usage;
		const uint64_t *totals = usage->totals;

		if (!usage->recorded[USAGE_CPU] && !usage->recorded[USAGE_PAGE_FAULTS] &&
		    !usage->recorded[USAGE_CONTEXT_SWITCHES])
			continue;
		row_begin(table, FOR_PEOPLE);
		row_add_name(table, tally->row.category, tally->row.name);
		row_add(table, "total", NULL, value_duration(tally->durations.total));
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
		row_add_name(table, list->items[i]->row.category, list->items[i]->row.name);
		row_add(table, "count", "count", value_count(list->items[i]->count));
	}
	answer_show(report->answer, "Marks", table);
	say_left_out(report, list->count, "");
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

	for (size_t i = 0; i < list->count && !report->request->hides_counters; i++) {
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

/* A report as the JSON that github-action-benchmark reads with `tool: customSmallerIsBetter`. */
#include "analysis/model/gaps.h"
#include "analysis/questions/report/sections.h"
#include "analysis/util/message.h"

#include <string.h>

static void add_entry(struct table *table, const char *name, const char *unit, struct value value,
		      const char *extra)
{
	row_begin(table, FOR_PROGRAMS);
	row_add(table, NULL, "name", value_text(name));
	row_add(table, NULL, "unit", value_text(unit));
	row_add(table, NULL, "value", value);
	row_add_optional(table, "extra", value_text(extra));
}

/* The action follows an entry by its name, which must be unique whatever else there is. */
static void add_tally(struct table *table, const struct row_key *row, const char *which,
		      const struct tally *tally)
{
	SCOPED char *title = name_title(row->domain, row->name);
	SCOPED char *name = text_format("%s%s (%s)", title, which, row->category);
	SCOPED char *extra = text_format(
		"median of %s; p99 %s; total %s%s", human_count(metric_of(tally, METRIC_COUNT)).text,
		human_time((double)metric_of(tally, METRIC_P99)).text,
		human_time((double)metric_of(tally, METRIC_TOTAL)).text, tally->async_count ? "; async" : "");

	add_entry(table, name, "ns", value_duration(metric_of(tally, METRIC_P50)), extra);
}

static void add_values(struct table *table, const struct report *report, const struct tally *whole)
{
	struct part_list parts = split_parts(&report->split, whole);

	for (size_t i = 0; i < parts.count; i++) {
		struct short_text buffers[2];
		struct value value = split_value(parts.items[i], &buffers[0]);
		SCOPED char *which =
			text_format(", %s = %s", report->request->key, value_shown(&value, &buffers[1]));

		add_tally(table, &whole->row, which, &parts.items[i]->tally);
	}
}

/* That action is a gate too, so a broken capture, or one without ranges, fails. */
int report_benchmark(const struct report *report)
{
	const struct summary *summary = &report->summary;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	SCOPED char *reason = why_broken(report->reader, false, NULL);

	if (reason)
		return fail(BROKEN_CAPTURE, reason);
	if (!rows_shown(report, summary->ranges.count))
		return fail("there is no finished range to report as a benchmark");
	for (size_t i = 0; i < rows_shown(report, summary->ranges.count); i++) {
		const struct tally *tally = summary->ranges.items[i];

		if (report->request->split)
			add_values(table, report, tally);
		else
			add_tally(table, &tally->row, "", tally);
	}
	for (size_t i = 0; i < summary->counters.count; i++)
		if (!strcmp(summary->counters.items[i]->row.category, "process_memory_hwm"))
			add_entry(table, "peak memory", "bytes",
				  value_numeral("%.0f", summary->counters.items[i]->max), NULL);
	report->answer->json = value_table(table);
	return 0;
}

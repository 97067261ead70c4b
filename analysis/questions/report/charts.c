/* What the web page has beyond the tables: its head, and the data from which its script draws charts. */
#include "analysis/model/events.h"
#include "analysis/model/series.h"
#include "analysis/questions/report/sections.h"

#include <math.h>
#include <time.h>

enum {
	BINS_MAX = 64
};

/* A narrower bin would show the histogram's own steps as a pattern. */
#define BIN_RATIO_MIN 1.06

/* Each bin that is not empty, as [from, to, count]. Their bounds grow by one ratio. */
static struct table *bins_of(struct answer *answer, const struct histogram *durations)
{
	struct table *table = table_new(answer, TABLE_ON_ONE_LINE | TABLE_OF_ARRAYS);
	double low = (double)durations->min + 1;
	double ratio = ((double)durations->max + 2) / low;
	int bins = (int)fmax(1, fmin(BINS_MAX, log(ratio) / log(BIN_RATIO_MIN)));
	double from = low - 1;
	uint64_t before = 0;

	for (int bin = 1; bin <= bins; bin++) {
		double to = round(low * pow(ratio, (double)bin / bins) - 1);
		uint64_t below = bin == bins ? durations->count : histogram_count_below(durations, to);

		if (below > before) {
			row_begin(table, FOR_PROGRAMS);
			row_add(table, NULL, NULL, value_mean(from));
			row_add(table, NULL, NULL, value_mean(to));
			row_add(table, NULL, NULL, value_count(below - before));
		}
		before = below;
		from = to;
	}
	return table;
}

static struct table *ranges_of(const struct report *report)
{
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < rows_shown(report, report->summary.ranges.count); i++) {
		const struct tally *tally = report->summary.ranges.items[i];
		SCOPED char *title = name_title(tally->row.domain, tally->row.name);

		row_begin(table, FOR_PROGRAMS);
		row_add(table, NULL, "name", value_text(title));
#define X(constant, title, key, type, value) row_add(table, NULL, title, value_##type(value));
		METRIC_TABLE(X)
#undef X
		row_add(table, NULL, "bins", value_table(bins_of(report->answer, &tally->durations)));
	}
	return table;
}

static void add_node(struct table *table, const struct tree_node *node)
{
	SCOPED char *title = name_title(node->row->domain, node->row->name);

	row_begin(table, FOR_PROGRAMS)->depth = node->depth;
	row_add(table, NULL, "name", value_text(node->parent ? title : "all threads"));
	row_add(table, NULL, "count", value_count(node->count));
	row_add(table, NULL, "total", value_duration(node->total_ns));
	row_add(table, NULL, "self", value_duration(node->self_ns));
	for (size_t i = 0; i < node->child_count; i++)
		add_node(table, node->children[i]);
}

/* Each point is [time, min, mean, max]. */
static void add_series(struct answer *answer, struct table *table, const struct series *series)
{
	struct table *points = table_new(answer, TABLE_ON_ONE_LINE | TABLE_OF_ARRAYS);

	for (size_t i = 0; i < SERIES_POINTS; i++) {
		const struct series_point *point = series_point_at(series, i);
		double count = (double)point->count;

		if (!point->count)
			continue;
		row_begin(points, FOR_PROGRAMS);
		row_add(points, NULL, NULL, value_numeral("%.0f", point->time_sum_ns / count));
		row_add(points, NULL, NULL, value_numeral("%.9g", point->min));
		/* A sum may have overflowed, and JSON has no infinity. */
		row_add(points, NULL, NULL,
			value_numeral("%.9g", fmax(point->min, fmin(point->sum / count, point->max))));
		row_add(points, NULL, NULL, value_numeral("%.9g", point->max));
	}
	row_begin(table, FOR_PROGRAMS);
	row_add(table, NULL, "cat", value_text(series->row.category));
	row_add(table, NULL, "name", value_text(series->row.name));
	row_add(table, NULL, "key", value_text(series->row.detail));
	row_add(table, NULL, "pid", value_integer(series->process->pid));
	row_add(table, NULL, "points", value_table(points));
}

static void add_head(const struct report *report)
{
	const struct libtrace_process *first = libtrace_process_at(report->reader, 0);
	size_t processes = libtrace_process_count(report->reader);
	time_t started = first->start_ns / 1000000000 + first->wall_offset_ns / 1000000000;
	SCOPED char *title = process_command_line(first);
	char date[64] = "";
	struct tm parts;

	if (gmtime_r(&started, &parts))
		strftime(date, sizeof(date), "%F %H:%M UTC", &parts);
	answer_add(report->answer, BLOCK_TITLE, "%s", title);
	answer_add(report->answer, BLOCK_FACT, "%s", date);
	answer_add(report->answer, BLOCK_FACT, "%s process%s", human_count(processes).text,
		   processes == 1 ? "" : "es");
	answer_add(report->answer, BLOCK_FACT, "%s records", human_count(records_in(report->reader)).text);
}

int report_charts(const struct report *report)
{
	struct answer *answer = report->answer;
	struct table *charts = fields_new(answer, TABLE_PLAIN);
	struct table *nodes = table_new(answer, TABLE_ON_ONE_LINE | TABLE_TREE);
	struct table *lines = table_new(answer, TABLE_PLAIN);
	struct rows series = {0};
	struct tree own_tree = {0};
	bool has_tree = report->request->tree && report->request->order == METRIC_TOTAL;
	int result = has_tree ? 0 : tree_gather(&own_tree, report->reader, METRIC_TOTAL);

	result = result ?: series_gather(&series, report->reader);
	add_head(report);
	add_node(nodes, has_tree ? report->tree.root : own_tree.root);
	for (size_t i = 0; i < series.all.count; i++)
		add_series(answer, lines, series.all.values[i]);
	row_add(charts, NULL, "ranges", value_table(ranges_of(report)));
	row_end_line(charts);
	row_add(charts, NULL, "tree", value_fields(nodes));
	row_end_line(charts);
	row_add(charts, NULL, "more_series", value_flag(series.overflowed));
	row_add(charts, NULL, "series", value_table(lines));
	answer->charts = charts;
	dictionary_free(&series.all);
	tree_free(&own_tree);
	return result;
}

/* The report's ONNXIFI graphs and their operators. */
#include "analysis/questions/report/sections.h"

#include <math.h>

static void begin_row(struct table *table, const struct graph *graph)
{
	row_begin(table, FOR_ALL);
	row_add(table, NULL, "process", value_integer(graph->process->index));
	row_add(table, "pid", "pid", value_integer(graph->process->pid));
	row_add(table, "graph", "graph_number",
		shown_as(graph->number ? NULL : "-", value_integer(graph->number)));
}

static struct value latency(const struct graph *graph, double percent)
{
	return known_if(graph->latencies.count,
			value_duration(histogram_percentile(&graph->latencies, percent)));
}

/* NaN is unknown. */
static struct value real_shown_as(const char *text, double real)
{
	return isnan(real) ? known_if(false, value_real(0)) : shown_as(text, value_real(real));
}

struct table *report_graphs(const struct report *report)
{
	const struct dictionary *graphs = &report->summary.graphs.graphs;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < graphs->count; i++) {
		const struct graph *graph = graphs->values[i];
		double rate = graph_throughput(graph);
		struct short_text in_flight = short_format("%lld%s", (long long)graph->max_in_flight,
							   graph->in_flight_inexact ? "+" : "");

		begin_row(table, graph);
		row_add(table, "load", "load_ns",
			known_if(graph->load_known, value_duration(graph->load_ns)));
		row_add(table, "runs", "runs", value_count(graph->inferences));
		row_add(table, "errors", "errors", value_count(graph->errors));
		row_add(table, "unseen", "unseen", value_count(graph->unseen));
		row_add(table, "runs/s", "runs_per_second",
			real_shown_as(short_format("%.*f", rate < 100 ? 2 : 0, rate).text, rate));
		row_add(table, "min", "min_ns", latency(graph, 0));
		row_add(table, "p50", "p50_ns", latency(graph, 50));
		row_add(table, "p90", "p90_ns", latency(graph, 90));
		row_add(table, "p99", "p99_ns", latency(graph, 99));
		row_add(table, "max", "max_ns", latency(graph, 100));
		row_add(table, "upper bounds", "upper_bounds", value_count(graph->upper_bounds));
		row_add(table, "in flight", "max_in_flight",
			shown_as(in_flight.text, value_integer(graph->max_in_flight)));
		row_add(table, NULL, "max_in_flight_exact", value_flag(!graph->in_flight_inexact));
	}
	answer_show(report->answer, "Graphs", table);
	return table;
}

/* The limit on rows applies to each graph's operators. */
struct table *report_operators(const struct report *report)
{
	const struct dictionary *operators = &report->summary.graphs.operators.all;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	const struct graph *graph = NULL;

	for (size_t i = 0, place = 0; i < operators->count; i++) {
		const struct graph_operator *op = operators->values[i];
		const struct histogram *durations = &op->durations;
		double fraction = operator_fraction(op);

		place = i && op->graph == graph ? place + 1 : 0;
		graph = op->graph;
		if (place >= report->request->top)
			continue;
		begin_row(table, graph);
		row_add(table, "operator", "name", value_text(op->row.name));
		row_add(table, "count", "count", value_count(durations->count));
		row_add(table, NULL, "total_ns", value_duration(total_ns(&op->total)));
		row_add(table, "mean", "mean_ns",
			value_mean((double)durations->total / (double)durations->count));
		row_add(table, "p99", "p99_ns", value_duration(histogram_percentile(durations, 99)));
		row_add(table, "share of run", "share",
			real_shown_as(short_format("%.1f%%", 100 * fraction).text, fraction));
	}
	answer_show(report->answer, "Operators", table);
	if (table->row_count < operators->count)
		answer_say(report->answer, "... and %zu more", operators->count - table->row_count);
	return table;
}

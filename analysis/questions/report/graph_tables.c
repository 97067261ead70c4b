/* The report's tables of graphs and operators, for people and as JSON. */
#include "analysis/questions/report/report.h"
#include "analysis/render/escape.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <math.h>

static const struct {
	const char *field;
	double percent;
} latency_columns[] = {{"min_ns", 0}, {"p50_ns", 50}, {"p90_ns", 90}, {"p99_ns", 99}, {"max_ns", 100}};

#define LATENCY_COLUMNS (sizeof(latency_columns) / sizeof(latency_columns[0]))

/* Here, what is unknown is NaN: a dash in a table and null in JSON. */
static double latency(const struct graph *graph, size_t column)
{
	if (!graph->latencies.count)
		return NAN;
	return (double)histogram_percentile(&graph->latencies, latency_columns[column].percent);
}

static double load_time(const struct graph *graph)
{
	return graph->load_known ? (double)graph->load_ns : NAN;
}

static double mean_time(const struct graph_operator *op)
{
	return (double)op->durations.total / (double)op->durations.count;
}

/* The limit on rows applies to each graph's operators. `place` carries over from one index to the next. */
static bool is_shown(const struct report *report, size_t index, size_t *place)
{
	void *const *ops = report->summary.graphs.operators.values;
	const struct graph_operator *op = ops[index];
	const struct graph_operator *before = index ? ops[index - 1] : NULL;

	*place = before && before->graph == op->graph ? *place + 1 : 0;
	return *place < report->top;
}

static void add_time(struct table *table, double ns)
{
	table_add(table, isnan(ns) ? "-" : human_time(ns).text);
}

static void add_decimal(struct table *table, double value, int decimals, const char *suffix)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f%s", decimals, value, suffix);
	table_add(table, isnan(value) ? "-" : text);
}

static void add_identity(struct table *table, const struct graph *graph)
{
	add_decimal(table, graph->process->pid, 0, "");
	add_decimal(table, graph->number ? (double)graph->number : NAN, 0, "");
}

static void write_graph_table(const struct dictionary *graphs, struct page *page)
{
	struct table table;

	table_begin(&table,
		    "pid,graph,load,runs,errors,unseen,runs/s,min,p50,p90,p99,max,upper bounds,in flight");
	for (size_t i = 0; i < graphs->count; i++) {
		const struct graph *graph = graphs->values[i];
		double throughput = graph_throughput(graph);

		add_identity(&table, graph);
		add_time(&table, load_time(graph));
		table_add(&table, human_count(graph->runs).text);
		table_add(&table, human_count(graph->errors).text);
		table_add(&table, human_count(graph->unseen).text);
		add_decimal(&table, throughput, throughput < 100 ? 2 : 0, "");
		for (size_t column = 0; column < LATENCY_COLUMNS; column++)
			add_time(&table, latency(graph, column));
		table_add(&table, human_count(graph->upper_bounds).text);
		add_decimal(&table, (double)graph->max_in_flight, 0, graph->in_flight_inexact ? "+" : "");
	}
	table_print(&table, page, "Graphs");
}

static void write_operator_table(const struct report *report, struct page *page)
{
	const struct dictionary *operators = &report->summary.graphs.operators;
	size_t left_out = 0;
	struct table table;

	table_begin(&table, "pid,graph,<operator,count,mean,p99,share of run");
	for (size_t i = 0, place = 0; i < operators->count; i++) {
		const struct graph_operator *op = operators->values[i];

		if (!is_shown(report, i, &place)) {
			left_out++;
			continue;
		}
		add_identity(&table, op->graph);
		table_add(&table, op->name);
		table_add(&table, human_count(op->durations.count).text);
		add_time(&table, mean_time(op));
		add_time(&table, (double)histogram_percentile(&op->durations, 99));
		add_decimal(&table, 100 * operator_share(op), 1, "%");
	}
	table_print(&table, page, "Operators");
	if (left_out)
		page_sentence(page, "... and %zu more", left_out);
}

void report_write_graph_tables(const struct report *report, struct page *page)
{
	write_graph_table(&report->summary.graphs.graphs, page);
	write_operator_table(report, page);
}

static void put_field(FILE *out, const char *key, double value)
{
	fprintf(out, ",\"%s\":%s", key, isnan(value) ? "null" : exact_number(value).text);
}

static void begin_item(FILE *out, bool first, const struct graph *graph)
{
	fprintf(out, "%s\n  {\"process\":%zu,\"pid\":%u,\"graph_number\":%" PRIu64, first ? "" : ",",
		graph->process->index, graph->process->pid, graph->number);
}

static void put_graph_fields(FILE *out, const struct graph *graph)
{
	put_field(out, "load_ns", load_time(graph));
	put_field(out, "runs", (double)graph->runs);
	put_field(out, "errors", (double)graph->errors);
	put_field(out, "unseen", (double)graph->unseen);
	put_field(out, "runs_per_second", graph_throughput(graph));
	for (size_t column = 0; column < LATENCY_COLUMNS; column++)
		put_field(out, latency_columns[column].field, latency(graph, column));
	put_field(out, "upper_bounds", (double)graph->upper_bounds);
	put_field(out, "max_in_flight", (double)graph->max_in_flight);
	fprintf(out, ",\"max_in_flight_exact\":%s}", graph->in_flight_inexact ? "false" : "true");
}

static void put_operator_fields(FILE *out, const struct graph_operator *op)
{
	fputs(",\"name\":", out);
	put_json_string(out, op->name);
	put_field(out, "count", (double)op->durations.count);
	put_field(out, "total_ns", (double)op->durations.total);
	put_field(out, "mean_ns", round(mean_time(op)));
	put_field(out, "p99_ns", (double)histogram_percentile(&op->durations, 99));
	put_field(out, "share", operator_share(op));
	fputc('}', out);
}

void report_write_graph_members(const struct report *report, FILE *out)
{
	const struct graphs *graphs = &report->summary.graphs;

	fputs(",\n \"graphs\":[", out);
	for (size_t i = 0; i < graphs->graphs.count; i++) {
		begin_item(out, !i, graphs->graphs.values[i]);
		put_graph_fields(out, graphs->graphs.values[i]);
	}
	fputs("],\n \"operators\":[", out);
	for (size_t i = 0, place = 0; i < graphs->operators.count; i++) {
		const struct graph_operator *op = graphs->operators.values[i];

		if (!is_shown(report, i, &place))
			continue;
		begin_item(out, !i, op->graph);
		put_operator_fields(out, op);
	}
	fputc(']', out);
}

#include "analysis/model/inferences.h"

#include "analysis/model/events.h"
#include "analysis/util/memory.h"
#include "common/basics.h"

#include <math.h>
#include <stdlib.h>

enum {
	/* Past this, new graphs count as graph 0. */
	GRAPHS_MAX = 50000,
	/* Inferences come only roughly in order of time, so their starts and ends wait to be sorted. */
	STEPS_MAX = 1 << 18
};

struct load_step {
	int64_t ns;
	struct graph *graph;
	int change; /* in the number in flight */
};

bool graphs_need(const char *category, const char *name)
{
	if (strcmp(category, "onnxifi") != 0)
		return !strcmp(category, "onnxifi_backend");
	/* What is not named as a call is an inference, perhaps renamed by --group. */
	return strncmp(name, "onnx", strlen("onnx")) != 0 || !strcmp(name, "onnxInitGraph");
}

static struct graph *graph_for(struct graphs *graphs, const struct libtrace_process *process, uint64_t number)
{
	uint64_t key[] = {process->index, number};
	struct graph *graph = dictionary_find(&graphs->graphs, key, sizeof(key));

	if (graph)
		return graph;
	key[1] = graphs->graphs.count < GRAPHS_MAX ? number : 0;
	graph = dictionary_get(&graphs->graphs, key, sizeof(key));
	graph->process = process;
	graph->number = key[1];
	return graph;
}

static struct graph_operator *operator_for(struct graphs *graphs, const struct graph *graph, const char *name)
{
	struct graph_operator *op = rows_get_or_other(
		&graphs->operators, (struct row_key){.name = name, .scope = (uintptr_t)graph});

	op->graph = graph;
	return op;
}

static void add_operator(struct graphs *graphs, const struct graph *graph, const struct libtrace_event *range)
{
	struct graph_operator *op = operator_for(graphs, graph, range->label->name);

	histogram_add(&op->durations, range->dur_ns);
	totals_add(&graphs->totals, &op->total, range);
}

static int compare_steps(const void *left, const void *right)
{
	const struct load_step *a = left;
	const struct load_step *b = right;

	return ORDER(a->ns, b->ns) ?: a->change - b->change;
}

/* Counts the inferences in flight over the earliest `count` steps, and forgets those. */
static void sweep(struct graphs *graphs, size_t count)
{
	if (!count)
		return;
	qsort(graphs->steps, graphs->step_count, sizeof(*graphs->steps), compare_steps);
	for (const struct load_step *step = graphs->steps; step < graphs->steps + count; step++) {
		struct graph *graph = step->graph;

		graph->in_flight += step->change;
		if (graph->in_flight > graph->max_in_flight)
			graph->max_in_flight = graph->in_flight;
	}
	graphs->swept_ns = graphs->steps[count - 1].ns;
	graphs->step_count -= count;
	memmove(graphs->steps, graphs->steps + count, graphs->step_count * sizeof(*graphs->steps));
}

static void add_steps(struct graphs *graphs, struct graph *graph, const struct libtrace_event *inference)
{
	int64_t start_ns = inference->ts_ns;
	int64_t end_ns = inference->ts_ns + (inference->dur_ns ?: 1);

	if (!graphs->steps)
		graphs->steps = allocate(STEPS_MAX, sizeof(*graphs->steps));
	if (graphs->process != inference->process) {
		sweep(graphs, graphs->step_count);
		graphs->process = inference->process;
		graphs->swept_ns = INT64_MIN;
	}
	if (graphs->step_count == STEPS_MAX)
		sweep(graphs, STEPS_MAX / 2);
	if (start_ns < graphs->swept_ns) {
		graph->in_flight_inexact = true;
		start_ns = graphs->swept_ns;
	}
	if (start_ns >= end_ns)
		return;
	graphs->steps[graphs->step_count++] = (struct load_step){start_ns, graph, 1};
	graphs->steps[graphs->step_count++] = (struct load_step){end_ns, graph, -1};
}

static void add_busy_time(struct graph *graph, uint64_t busy_ns, int64_t first_ns, int64_t last_ns)
{
	if (!busy_ns)
		return;
	graph->first_ns = graph->busy_ns && graph->first_ns < first_ns ? graph->first_ns : first_ns;
	graph->last_ns = graph->busy_ns && graph->last_ns > last_ns ? graph->last_ns : last_ns;
	graph->busy_ns += busy_ns;
}

static void add_inference(struct graphs *graphs, struct graph *graph, const struct libtrace_event *inference)
{
	struct libtrace_args arg;

	graph->inferences++;
	if (libtrace_args_find(&arg, inference, "submitted") && !arg.value.u) {
		graph->errors++;
		return;
	}
	add_steps(graphs, graph, inference);
	if (inference->flags & RANGE_UNFINISHED) {
		graph->unseen++;
		return;
	}
	add_busy_time(graph, (uint64_t)inference->dur_ns, inference->ts_ns,
		      inference->ts_ns + inference->dur_ns);
	if (integer_arg(inference, "status")) {
		graph->errors++;
		return;
	}
	histogram_add(&graph->latencies, inference->dur_ns);
	graph->upper_bounds += integer_arg(inference, "upper_bound") != 0;
}

void graphs_add(struct graphs *graphs, const struct libtrace_event *range)
{
	uint64_t number = integer_arg(range, "graph_number");

	if (is_inference(range)) {
		add_inference(graphs, graph_for(graphs, range->process, number), range);
	} else if (is_backend_event(range)) {
		struct graph *graph = graph_for(graphs, range->process, number);

		if (!integer_arg(range, "instant"))
			add_operator(graphs, graph, range);
	} else if (number && !(range->flags & RANGE_UNFINISHED)) {
		struct graph *graph = graph_for(graphs, range->process, number);

		graph->load_known = true;
		graph->load_ns += range->dur_ns;
	}
}

static void merge_graph(struct graph *graph, const struct graph *part)
{
	graph->load_known |= part->load_known;
	graph->load_ns += part->load_ns;
	graph->inferences += part->inferences;
	graph->errors += part->errors;
	graph->unseen += part->unseen;
	graph->upper_bounds += part->upper_bounds;
	add_busy_time(graph, part->busy_ns, part->first_ns, part->last_ns);
	histogram_merge(&graph->latencies, &part->latencies);
	if (part->max_in_flight > graph->max_in_flight)
		graph->max_in_flight = part->max_in_flight;
	graph->in_flight_inexact |= part->in_flight_inexact;
}

void graphs_merge(struct graphs *into, struct graphs *from)
{
	sweep(from, from->step_count);
	for (size_t i = 0; i < from->graphs.count; i++) {
		const struct graph *part = from->graphs.values[i];

		merge_graph(graph_for(into, part->process, part->number), part);
	}
	for (size_t i = 0; i < from->operators.all.count; i++) {
		struct graph_operator *part = from->operators.all.values[i];
		const struct graph *graph = graph_for(into, part->graph->process, part->graph->number);
		struct graph_operator *op = operator_for(into, graph, part->row.name);

		histogram_merge(&op->durations, &part->durations);
		total_merge(&op->total, &part->total);
	}
	totals_merge(&into->totals, &from->totals);
}

bool graphs_are_full(const struct graphs *graphs)
{
	return graphs->graphs.count >= GRAPHS_MAX || graphs->operators.all.count >= OPERATORS_MAX ||
	       graphs->totals.needs_order;
}

static int compare_graphs(const void *left, const void *right)
{
	const struct graph *a = *(const struct graph *const *)left;
	const struct graph *b = *(const struct graph *const *)right;

	return ORDER(a->process->index, b->process->index) ?: ORDER(a->number, b->number);
}

static int compare_operators(const void *left, const void *right)
{
	const struct graph_operator *a = *(const struct graph_operator *const *)left;
	const struct graph_operator *b = *(const struct graph_operator *const *)right;

	return compare_graphs(&a->graph, &b->graph) ?: ORDER(total_ns(&b->total), total_ns(&a->total)) ?: row_key_order(&a->row, &b->row);
}

void graphs_finish(struct graphs *graphs)
{
	sweep(graphs, graphs->step_count);
	totals_finish(&graphs->totals);
	SORT(graphs->graphs.values, graphs->graphs.count, compare_graphs);
	SORT(graphs->operators.all.values, graphs->operators.all.count, compare_operators);
}

void graphs_free(struct graphs *graphs)
{
	for (size_t i = 0; i < graphs->graphs.count; i++)
		histogram_free(&((struct graph *)graphs->graphs.values[i])->latencies);
	for (size_t i = 0; i < graphs->operators.all.count; i++)
		histogram_free(&((struct graph_operator *)graphs->operators.all.values[i])->durations);
	dictionary_free(&graphs->graphs);
	dictionary_free(&graphs->operators.all);
	totals_free(&graphs->totals);
	free(graphs->steps);
}

double graph_throughput(const struct graph *graph)
{
	if (graph->last_ns <= graph->first_ns)
		return NAN;
	return (double)graph->latencies.count * NS_PER_SECOND / (double)(graph->last_ns - graph->first_ns);
}

double operator_fraction(const struct graph_operator *op)
{
	return op->graph->busy_ns ? (double)total_ns(&op->total) / (double)op->graph->busy_ns : NAN;
}

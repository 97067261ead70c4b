#include "analysis/model/inferences.h"

#include "analysis/model/summary.h"
#include "analysis/util/message.h"
#include "format/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* Past these, new graphs count as graph 0 and new operators as OTHER_NAMES. */
	GRAPHS_MAX = 50000,
	OPERATORS_MAX = 50000,
	OPERATOR_NAME_MAX_BYTES = 4096,
	/* Runs come only roughly in order of time, so their edges wait to be sorted. */
	EDGES_MAX = 1 << 18
};

struct run_edge {
	int64_t ns;
	struct graph *graph;
	int step;
};

bool is_inference(const struct libtrace_event *event)
{
	return event->flags & LIBTRACE_ASYNC && !strcmp(event->label->category, "onnxifi");
}

bool is_backend_event(const struct libtrace_event *event)
{
	return event->flags & LIBTRACE_ASYNC && !strcmp(event->label->category, "onnxifi_backend");
}

uint64_t integer_arg(const struct libtrace_event *event, const char *key)
{
	struct libtrace_args arg;

	return libtrace_args_find(&arg, event, key) ? arg.value.u : 0;
}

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
	const uintptr_t owner = (uintptr_t)graph;
	char key[sizeof(owner) + OPERATOR_NAME_MAX_BYTES];
	char *key_name = mempcpy(key, &owner, sizeof(owner));
	char *end = mempcpy(key_name, name, strnlen(name, OPERATOR_NAME_MAX_BYTES));
	struct graph_operator *op = dictionary_find(&graphs->operators, key, (size_t)(end - key));

	if (op)
		return op;
	if (graphs->operators.count >= OPERATORS_MAX)
		end = stpcpy(key_name, OTHER_NAMES);
	op = dictionary_get(&graphs->operators, key, (size_t)(end - key));
	op->graph = graph;
	op->name = dictionary_key(&graphs->operators, op, NULL) + sizeof(owner);
	return op;
}

static int compare_edges(const void *left, const void *right)
{
	const struct run_edge *a = left;
	const struct run_edge *b = right;

	return (a->ns > b->ns) - (a->ns < b->ns) ?: a->step - b->step;
}

/* Counts the runs in flight over the earliest `count` edges, and forgets those. */
static void sweep(struct graphs *graphs, size_t count)
{
	if (!count)
		return;
	qsort(graphs->edges, graphs->edge_count, sizeof(*graphs->edges), compare_edges);
	for (const struct run_edge *edge = graphs->edges; edge < graphs->edges + count; edge++) {
		struct graph *graph = edge->graph;

		graph->in_flight += edge->step;
		if (graph->in_flight > graph->max_in_flight)
			graph->max_in_flight = graph->in_flight;
	}
	graphs->swept_ns = graphs->edges[count - 1].ns;
	graphs->edge_count -= count;
	memmove(graphs->edges, graphs->edges + count, graphs->edge_count * sizeof(*graphs->edges));
}

static void add_edges(struct graphs *graphs, struct graph *graph, const struct libtrace_event *run)
{
	int64_t start_ns = run->ts_ns;
	int64_t end_ns = run->ts_ns + (run->dur_ns ?: 1);

	if (!graphs->edges)
		graphs->edges = allocate(EDGES_MAX, sizeof(*graphs->edges));
	if (graphs->process != run->process) {
		sweep(graphs, graphs->edge_count);
		graphs->process = run->process;
		graphs->swept_ns = INT64_MIN;
	}
	if (graphs->edge_count == EDGES_MAX)
		sweep(graphs, EDGES_MAX / 2);
	if (start_ns < graphs->swept_ns) {
		graph->in_flight_inexact = true;
		start_ns = graphs->swept_ns;
	}
	if (start_ns >= end_ns)
		return;
	graphs->edges[graphs->edge_count++] = (struct run_edge){start_ns, graph, 1};
	graphs->edges[graphs->edge_count++] = (struct run_edge){end_ns, graph, -1};
}

static void add_run_time(struct graph *graph, uint64_t run_ns, int64_t first_ns, int64_t last_ns)
{
	if (!run_ns)
		return;
	graph->first_ns = graph->run_ns && graph->first_ns < first_ns ? graph->first_ns : first_ns;
	graph->last_ns = graph->run_ns && graph->last_ns > last_ns ? graph->last_ns : last_ns;
	graph->run_ns += run_ns;
}

static void add_run(struct graphs *graphs, struct graph *graph, const struct libtrace_event *run)
{
	struct libtrace_args arg;

	graph->runs++;
	if (libtrace_args_find(&arg, run, "submitted") && !arg.value.u) {
		graph->errors++;
		return;
	}
	add_edges(graphs, graph, run);
	if (run->flags & (LIBTRACE_OPEN | LIBTRACE_CUT)) {
		graph->unseen++;
		return;
	}
	add_run_time(graph, (uint64_t)run->dur_ns, run->ts_ns, run->ts_ns + run->dur_ns);
	if (integer_arg(run, "status")) {
		graph->errors++;
		return;
	}
	histogram_add(&graph->latencies, run->dur_ns);
	graph->upper_bounds += integer_arg(run, "upper_bound") != 0;
}

void graphs_add(struct graphs *graphs, const struct libtrace_event *range)
{
	uint64_t number = integer_arg(range, "graph_number");

	if (is_inference(range)) {
		add_run(graphs, graph_for(graphs, range->process, number), range);
	} else if (is_backend_event(range)) {
		struct graph *graph = graph_for(graphs, range->process, number);

		if (!integer_arg(range, "instant"))
			histogram_add(&operator_for(graphs, graph, range->label->name)->durations,
				      range->dur_ns);
	} else if (number && !(range->flags & (LIBTRACE_OPEN | LIBTRACE_CUT))) {
		struct graph *graph = graph_for(graphs, range->process, number);

		graph->load_known = true;
		graph->load_ns += range->dur_ns;
	}
}

static void merge_graph(struct graph *graph, const struct graph *part)
{
	graph->load_known |= part->load_known;
	graph->load_ns += part->load_ns;
	graph->runs += part->runs;
	graph->errors += part->errors;
	graph->unseen += part->unseen;
	graph->upper_bounds += part->upper_bounds;
	add_run_time(graph, part->run_ns, part->first_ns, part->last_ns);
	histogram_merge(&graph->latencies, &part->latencies);
	if (part->max_in_flight > graph->max_in_flight)
		graph->max_in_flight = part->max_in_flight;
	graph->in_flight_inexact |= part->in_flight_inexact;
}

void graphs_merge(struct graphs *into, struct graphs *from)
{
	sweep(from, from->edge_count);
	for (size_t i = 0; i < from->graphs.count; i++) {
		const struct graph *part = from->graphs.values[i];

		merge_graph(graph_for(into, part->process, part->number), part);
	}
	for (size_t i = 0; i < from->operators.count; i++) {
		const struct graph_operator *part = from->operators.values[i];
		const struct graph *graph = graph_for(into, part->graph->process, part->graph->number);

		histogram_merge(&operator_for(into, graph, part->name)->durations, &part->durations);
	}
}

static int compare_graphs(const void *left, const void *right)
{
	const struct graph *a = *(const struct graph *const *)left;
	const struct graph *b = *(const struct graph *const *)right;

	if (a->process != b->process)
		return a->process->index < b->process->index ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int compare_operators(const void *left, const void *right)
{
	const struct graph_operator *a = *(const struct graph_operator *const *)left;
	const struct graph_operator *b = *(const struct graph_operator *const *)right;

	if (a->graph != b->graph)
		return compare_graphs(&a->graph, &b->graph);
	if (a->durations.total != b->durations.total)
		return a->durations.total > b->durations.total ? -1 : 1;
	return strcmp(a->name, b->name);
}

void graphs_sort(struct graphs *graphs)
{
	if (graphs->graphs.count)
		qsort(graphs->graphs.values, graphs->graphs.count, sizeof(void *), compare_graphs);
	if (graphs->operators.count)
		qsort(graphs->operators.values, graphs->operators.count, sizeof(void *), compare_operators);
}

void graphs_free(struct graphs *graphs)
{
	for (size_t i = 0; i < graphs->graphs.count; i++)
		histogram_free(&((struct graph *)graphs->graphs.values[i])->latencies);
	for (size_t i = 0; i < graphs->operators.count; i++)
		histogram_free(&((struct graph_operator *)graphs->operators.values[i])->durations);
	dictionary_free(&graphs->graphs);
	dictionary_free(&graphs->operators);
	free(graphs->edges);
}

double graph_throughput(const struct graph *graph)
{
	if (graph->last_ns <= graph->first_ns)
		return NAN;
	return (double)graph->latencies.count * NS_PER_SECOND / (double)(graph->last_ns - graph->first_ns);
}

double operator_share(const struct graph_operator *op)
{
	return op->graph->run_ns ? (double)op->durations.total / (double)op->graph->run_ns : NAN;
}

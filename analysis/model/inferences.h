/* Statistics of ONNXIFI graphs and of their backends' operators, in bounded memory. */
#pragma once

#include "analysis/util/dictionary.h"
#include "analysis/util/histogram.h"
#include "libtrace/reader.h"

struct graph {
	const struct libtrace_process *process;
	uint64_t number; /* 0 if its onnxInitGraph was not seen */
	bool load_known;
	int64_t load_ns;
	uint64_t runs;
	uint64_t errors;
	uint64_t unseen;       /* runs whose end was never observed */
	uint64_t upper_bounds; /* among the latencies */
	uint64_t run_ns;       /* of all finished runs, failed ones too */
	int64_t first_ns;      /* of finished runs */
	int64_t last_ns;
	struct histogram latencies; /* of successful runs */
	int64_t in_flight;
	int64_t max_in_flight;
	bool in_flight_inexact; /* a run came after its time had been swept, so the maximum may be higher */
};

struct graph_operator {
	const struct graph *graph;
	const char *name;
	struct histogram durations;
};

/* One worker's share, or the whole. */
struct graphs {
	struct dictionary graphs;
	struct dictionary operators;
	/* The starts and ends of one process's latest runs, not yet counted as in flight. */
	const struct libtrace_process *process;
	struct run_edge *edges;
	size_t edge_count;
	int64_t swept_ns;
};

#define GRAPHS_EMPTY                                                        \
	{                                                                   \
		.graphs = {.value_size = sizeof(struct graph)},             \
		.operators = {.value_size = sizeof(struct graph_operator)}, \
	}

bool is_inference(const struct libtrace_event *event);
bool is_backend_event(const struct libtrace_event *event);
/* An integer or boolean argument; 0 if it is absent. */
uint64_t integer_arg(const struct libtrace_event *event, const char *key);

/* Whether graphs_add() has a use for ranges with this label. */
bool graphs_need(const char *category, const char *name);
/* All of a process's inferences must go to one `graphs`, with no other process's among them. */
void graphs_add(struct graphs *graphs, const struct libtrace_event *range);
void graphs_merge(struct graphs *into, struct graphs *from);
/* Orders the dictionaries' values by process and graph, and a graph's operators by total time. */
void graphs_sort(struct graphs *graphs);
void graphs_free(struct graphs *graphs);

/* Successful runs a second, from the first submit to the last completion. NaN if there is no such time. */
double graph_throughput(const struct graph *graph);
/* Its part of the time that its graph's runs took, from 0. NaN if none finished. */
double operator_share(const struct graph_operator *op);

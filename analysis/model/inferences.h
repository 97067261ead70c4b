/* Statistics of each ONNXIFI graph's inferences, and of its backend's operators, in bounded memory. */
#pragma once

#include "analysis/model/rows.h"
#include "analysis/model/total.h"
#include "analysis/util/histogram.h"

enum {
	OPERATORS_MAX = 50000
};

struct graph {
	const struct libtrace_process *process;
	uint64_t number; /* 0 if its onnxInitGraph was not seen */
	bool load_known;
	int64_t load_ns;
	uint64_t inferences;
	uint64_t errors;
	uint64_t unseen;       /* inferences whose end was never observed */
	uint64_t upper_bounds; /* among the latencies */
	uint64_t busy_ns;      /* of all finished inferences, failed ones too */
	int64_t first_ns;      /* of finished inferences */
	int64_t last_ns;
	struct histogram latencies; /* of successful inferences */
	int64_t in_flight;
	int64_t max_in_flight;
	bool in_flight_inexact; /* an inference came too late to count, so the maximum may be higher */
};

struct graph_operator {
	struct row_key row;
	const struct graph *graph;
	struct histogram durations;
	struct total total;
};

/* One worker's share, or the whole. */
struct graphs {
	struct dictionary graphs;
	struct rows operators;
	struct totals totals;
	/* The starts and ends of one process's latest inferences, not yet counted as in flight. */
	const struct libtrace_process *process;
	struct load_step *steps;
	size_t step_count;
	int64_t swept_ns;
};

#define GRAPHS_EMPTY                                                     \
	((struct graphs){.graphs = {.value_size = sizeof(struct graph)}, \
			 .operators = ROWS_OF(struct graph_operator, OPERATORS_MAX)})

/* Whether graphs_add() has a use for ranges with this label. */
bool graphs_need(const char *category, const char *name);
/* All of a process's inferences must go to one `graphs`, with no other process's among them. */
void graphs_add(struct graphs *graphs, const struct libtrace_event *range);
void graphs_merge(struct graphs *into, struct graphs *from);
/* Whether a limit is reached, so that only a pass in order gives the same result each time. */
bool graphs_are_full(const struct graphs *graphs);
/* Orders the dictionaries' values by process and graph, and a graph's operators by total time. */
void graphs_finish(struct graphs *graphs);
void graphs_free(struct graphs *graphs);

/* Successful inferences a second, from the first submit to the last completion. NaN if none finished. */
double graph_throughput(const struct graph *graph);
/* Its part of the time that its graph's inferences took, from 0. NaN if none finished. */
double operator_fraction(const struct graph_operator *op);

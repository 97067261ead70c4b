/* Graph statistics and lanes, on events with exact times. */
#include "analysis/model/inferences.h"

#include "analysis/export/lanes.h"
#include "analysis/util/memory.h"
#include "format/decoder.h"
#include "suite.h"

#include <stdio.h>

enum {
	MANY_RUNS = 200000,
	LANE_EVENTS = 600
};

static const struct libtrace_process process;

/* Valid until the next call. */
static const struct libtrace_event *async_range(const char *category, int64_t start, int64_t duration,
						uint32_t flags, struct arg extra)
{
	static struct label label;
	static struct libtrace_event event;
	static uint8_t bytes[128];
	const struct arg number = arg_unsigned("graph_number", 1);
	const uint8_t *end = arg_write(arg_write(bytes, &number), &extra);

	label = (struct label){.shown = {.category = category, .name = "name"}, .suffixes = ""};
	event = (struct libtrace_event){.type = LIBTRACE_RANGE,
					.flags = LIBTRACE_ASYNC | flags,
					.label = &label.shown,
					.ts_ns = start,
					.dur_ns = duration,
					.process = &process,
					.encoded_args = {bytes},
					.encoded_sizes = {(uint32_t)(end - bytes)}};
	return &event;
}

static void add_success(struct graphs *graphs, int64_t start, int64_t duration)
{
	graphs_add(graphs, async_range("onnxifi", start, duration, 0, arg_signed("status", 0)));
}

START_TEST(only_successful_runs_have_a_latency)
{
	struct graphs parts[2] = {GRAPHS_EMPTY, GRAPHS_EMPTY};
	struct graphs whole = GRAPHS_EMPTY;
	const struct graph *graph;

	add_success(&parts[0], 100, 20);
	graphs_add(&parts[0], async_range("onnxifi", 120, 30, 0, arg_bool("upper_bound", true)));
	graphs_add(&parts[1], async_range("onnxifi", 150, 50, 0, arg_signed("status", 0x406)));
	graphs_add(&parts[0], async_range("onnxifi", 105, 5, 0, arg_bool("submitted", false)));
	graphs_add(&parts[0], async_range("onnxifi", 90, 900, LIBTRACE_OPEN, arg_unsigned("run", 5)));
	graphs_add(&parts[0], async_range("onnxifi", 300, 7, LIBTRACE_CUT, arg_bool("seen", false)));
	graphs_add(&whole, async_range("onnxifi_backend", 100, 10, 0, arg_unsigned("run", 1)));
	graphs_add(&whole, async_range("onnxifi_backend", 120, 15, 0, arg_unsigned("run", 2)));
	graphs_add(&whole, async_range("onnxifi_backend", 121, 0, 0, arg_bool("instant", true)));
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		graphs_merge(&whole, &parts[i]);
		graphs_free(&parts[i]);
	}
	ck_assert(whole.graphs.count == 1 && whole.operators.all.count == 1);
	graph = whole.graphs.values[0];
	ck_assert(graph->inferences == 6 && graph->errors == 2 && graph->unseen == 2 &&
		  graph->upper_bounds == 1);
	ck_assert(graph->latencies.count == 2 && graph->latencies.min == 20 && graph->latencies.max == 30);
	ck_assert_int_eq(graph->max_in_flight, 2);
	ck_assert_double_eq(graph_throughput(graph), 2e7);
	ck_assert_uint_eq(((struct graph_operator *)whole.operators.all.values[0])->durations.count, 2);
	ck_assert_double_eq(operator_fraction(whole.operators.all.values[0]), 0.25);
	graphs_free(&whole);
}

START_TEST(runs_in_flight_are_exact_or_say_that_they_are_not)
{
	for (int straggler = 0; straggler < 2; straggler++) {
		struct graphs part = GRAPHS_EMPTY;
		struct graphs whole = GRAPHS_EMPTY;
		const struct graph *graph;

		/* Three overlap at any time; each thousand comes in reverse. */
		for (int64_t i = 0; i < MANY_RUNS; i++)
			add_success(&part, 10 * (i - i % 1000 + 999 - i % 1000), 30);
		if (straggler)
			add_success(&part, 0, 10L * MANY_RUNS);
		graphs_merge(&whole, &part);
		graph = whole.graphs.values[0];
		ck_assert_int_eq(graph->max_in_flight, 3 + straggler);
		ck_assert_int_eq(graph->in_flight_inexact, straggler);
		graphs_free(&part);
		graphs_free(&whole);
	}
}

struct placed {
	int64_t start;
	int64_t end;
	uint64_t run;
	uint32_t tid;
};

static void note_row(uint32_t tid, const void *text, void *events)
{
	((struct placed *)events)[strtoul(text, NULL, 10)].tid = tid;
}

/* Returns how many rows they took. Padding the texts forces several batches. */
static size_t lay_out(struct placed *events, size_t count, int padding)
{
	struct timeline timeline = {.threads = {.value_size = sizeof(struct timeline_thread)}};
	struct lanes lanes = {.timeline = &timeline, .write = note_row, .context = events};
	size_t rows;

	for (size_t i = 0; i < count; i++) {
		char *text = text_format("%-*zu", padding, i);

		lanes_add(&lanes,
			  async_range("onnxifi_backend", events[i].start, events[i].end - events[i].start, 0,
				      arg_unsigned("run", events[i].run)),
			  text, strlen(text) + 1);
		free(text);
	}
	lanes_finish(&lanes);
	rows = timeline.threads.count;
	timeline_free(&timeline);
	return rows;
}

START_TEST(a_run_that_nests_takes_one_row)
{
	struct placed events[] = {{0, 5, 1, 0}, {5, 9, 1, 0}, {0, 9, 1, 0}, {9, 20, 2, 0}, {10, 12, 3, 0}};

	ck_assert_uint_eq(lay_out(events, COUNT_OF(events), 1), 2);
	for (size_t i = 1; i < COUNT_OF(events); i++)
		ck_assert_int_eq(events[i].tid == events[0].tid, events[i].run != 3);
}

START_TEST(no_events_cross_on_a_row)
{
	struct placed events[LANE_EVENTS] = {0};

	for (struct placed *event = events; event < events + LANE_EVENTS; event++) {
		event->start = (int64_t)(seeded_random() % 5000);
		event->end = event->start + (int64_t)(seeded_random() % 60);
		event->run = seeded_random() % 3;
	}
	ck_assert_uint_lt(lay_out(events, LANE_EVENTS, 70000), 40);
	for (const struct placed *a = events; a < events + LANE_EVENTS; a++) {
		ck_assert_uint_ne(a->tid, 0);
		for (const struct placed *b = events; b < events + LANE_EVENTS; b++)
			if (a->tid == b->tid && a->start < b->start && b->start < a->end)
				ck_assert(b->end <= a->end && a->run == b->run);
	}
}

RUN_SUITE("graphs", only_successful_runs_have_a_latency, runs_in_flight_are_exact_or_say_that_they_are_not,
	  a_run_that_nests_takes_one_row, no_events_cross_on_a_row)

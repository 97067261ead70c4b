/* The parts of a report. Each puts its table on the page, and returns it for the fields. */
#pragma once

#include "analysis/model/caveats.h"
#include "analysis/questions/report/report.h"

struct report {
	struct answer *answer;
	const struct report_request *request;
	struct libtrace_reader *reader;
	struct summary summary;
	struct tree tree;
	struct split split;
};

static inline size_t rows_shown(const struct report *report, size_t count)
{
	return count < report->request->top ? count : report->request->top;
}

/* processes.c */
struct table *report_processes(const struct report *report);
struct table *report_snapshots(const struct report *report);
struct table *report_open_ranges(const struct report *report);

/* tallies.c */
struct table *report_ranges(const struct report *report);
struct table *report_split(const struct report *report);
const char *split_name(enum split_by by);
void report_usage(const struct report *report);
struct table *report_marks(const struct report *report);
struct table *report_counters(const struct report *report);

struct table *report_call_paths(const struct report *report);
/* For the ranges with this name, in each category. It sets the answer's CSV. */
struct table *report_histograms(const struct report *report, const char *name);
struct table *report_graphs(const struct report *report);
struct table *report_operators(const struct report *report);

/* What one format alone has. */
int report_charts(const struct report *report);
int report_benchmark(const struct report *report);

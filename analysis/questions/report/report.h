/* A report: a capture's summary, ordered for showing, and its formats. */
#pragma once

#include "analysis/model/split.h"
#include "analysis/model/tree.h"
#include "analysis/render/page.h"

/* The one table of what a report says of a range. */
enum metric {
	METRIC_COUNT,
	METRIC_TOTAL,
	METRIC_SELF,
	METRIC_MIN,
	METRIC_P50,
	METRIC_P90,
	METRIC_P99,
	METRIC_MAX,
	METRICS
};

#define METRIC_NAMES "count,total,self,min,p50,p90,p99,max"

uint64_t metric_of(const struct tally *tally, enum metric metric);
/* Its name in JSON and CSV, such as "p50_ns". */
const char *metric_field(enum metric metric);

struct tally_list {
	const struct tally **items;
	size_t count;
	size_t left_out; /* by the limit on rows */
};

struct report {
	struct libtrace_reader *reader;
	struct summary summary;
	struct libtrace_losses losses;
	struct tally_list ranges;
	struct tally_list marks;
	struct tally_list counters;
	size_t top;
	enum metric order;
	/* Empty until added: see views.h. */
	struct tree *tree;
	struct split *split;
	struct part_list parts;
	struct tally_list histograms;
};

/* Ranges are ordered by `order`, greatest first; by name if it is METRICS. `top` limits the rows. */
void report_make(struct report *report, struct libtrace_reader *reader, enum metric order, size_t top);
void report_free(struct report *report);

void report_write_page(const struct report *report, struct page *page);
void report_write_json(const struct report *report, FILE *out);
void report_write_html(const struct report *report, FILE *out);
void report_write_csv(const struct report *report, FILE *out);
/* Their parts about graphs and operators. */
void report_write_graph_tables(const struct report *report, struct page *page);
void report_write_graph_members(const struct report *report, FILE *out);
/* Their parts that come from the collector's notes. */
void report_write_snapshot_table(const struct report *report, struct page *page);
void report_write_snapshot_member(const struct report *report, FILE *out);
void report_each_warning(const struct report *report, void (*take)(const char *sentence, void *context),
			 void *context);

/* Each sentence that a reader must see before trusting the figures: losses, stalls, several runs. */
void report_each_caveat(const struct report *report, void (*take)(const char *sentence, void *context),
			void *context);
void report_warn_of_caveats(const struct report *report);
/* The same for a command that has no summary, as warnings. */
void warn_of_losses(struct libtrace_reader *reader);
/* The command on one line, which the caller frees. */
char *process_command_line(const struct libtrace_process *process);

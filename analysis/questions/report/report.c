#include "analysis/questions/report/report.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdlib.h>
#include <string.h>

uint64_t metric_of(const struct tally *tally, enum metric metric)
{
	static const double percents[METRICS] = {
		[METRIC_P50] = 50, [METRIC_P90] = 90, [METRIC_P99] = 99, [METRIC_MAX] = 100};

	if (metric == METRIC_COUNT)
		return tally->durations.count + tally->count;
	if (metric == METRIC_TOTAL || metric == METRIC_SELF)
		return metric == METRIC_TOTAL ? tally->durations.total : tally->self_ns;
	return histogram_percentile(&tally->durations, percents[metric]);
}

const char *metric_field(enum metric metric)
{
	static const char *const fields[METRICS] = {"count",  "total_ns", "self_ns", "min_ns",
						    "p50_ns", "p90_ns",   "p99_ns",  "max_ns"};

	return fields[metric];
}

static int compare_by_metric(const void *left, const void *right, void *metric)
{
	const struct tally *a = *(const struct tally *const *)left;
	const struct tally *b = *(const struct tally *const *)right;
	uint64_t a_value = metric_of(a, *(enum metric *)metric);
	uint64_t b_value = metric_of(b, *(enum metric *)metric);

	return a_value != b_value ? (a_value > b_value ? -1 : 1) : strcmp(a->name, b->name) ?: strcmp(a->category, b->category);
}

static struct tally_list list_of(const struct summary *summary, enum libtrace_type type, enum metric order,
				 size_t top)
{
	struct tally_list list = {0};

	list.items = summary_list(summary, type, &list.count);
	if (order != METRICS)
		qsort_r(list.items, list.count, sizeof(struct tally *), compare_by_metric, &order);
	if (list.count > top) {
		list.left_out = list.count - top;
		list.count = top;
	}
	return list;
}

void report_make(struct report *report, struct libtrace_reader *reader, enum metric order, size_t top)
{
	*report = (struct report){.reader = reader, .top = top, .order = order};
	summary_gather(&report->summary, reader);
	report->losses = libtrace_losses(reader);
	report->ranges = list_of(&report->summary, LIBTRACE_RANGE, order, top);
	report->marks =
		list_of(&report->summary, LIBTRACE_MARK, order == METRICS ? METRICS : METRIC_COUNT, top);
	report->counters = list_of(&report->summary, LIBTRACE_COUNTER, METRICS, SIZE_MAX);
}

void report_free(struct report *report)
{
	if (report->tree)
		tree_free(report->tree);
	if (report->split)
		split_free(report->split);
	free(report->tree);
	free(report->split);
	free(report->parts.items);
	free(report->histograms.items);
	free(report->ranges.items);
	free(report->marks.items);
	free(report->counters.items);
	summary_free(&report->summary);
}

void report_each_caveat(const struct report *report, void (*take)(const char *sentence, void *context),
			void *context)
{
	const struct summary *summary = &report->summary;
	size_t runs = libtrace_run_count(report->reader);
	char *stalls = text_format("%s in all; a larger LIBTRACE_BUFFER may help",
				   human_time((double)summary->stalls.total).text);
	const struct {
		const char *what;
		uint64_t count;
		const char *meaning;
	} caveats[] = {
		{"Several runs", runs > 1 ? runs : 0, "all are counted together; --last picks the newest"},
		{"Dropped records", report->losses.dropped, "counts and totals are too low"},
		{"Damaged chunks or files", report->losses.damaged, "their events are missing"},
		{"Missing rings", report->losses.missing_rings,
		 "the last events of these processes may be missing"},
		{"Unmatched pops or stops", report->losses.unmatched, "they had no range to end"},
		{"Open ranges", summary->open, "never ended, so not in the statistics"},
		{"Cut ranges", summary->cut, "began or ended unrecorded, so not in the statistics"},
		{"Tracer stalls", summary->stalls.count, stalls},
		{"Names past the limit", summary->digits_folded ? SUMMARY_NAMES_MAX : 0,
		 "digits are folded to #; --group folds by pattern"},
		{"Call paths past the limit",
		 report->tree && report->tree->truncated ? report->tree->nodes.count - 1 : 0,
		 "these are kept; further and deeper ones end in " OTHER_NAMES},
		{"Rows past the limit", report->split && report->split->truncated ? SPLIT_PARTS_MAX : 0,
		 "further places share one row for each name; a filter leaves fewer"},
	};

	for (size_t i = 0; i < sizeof(caveats) / sizeof(caveats[0]); i++) {
		char *sentence = text_format("%s: %s (%s)", caveats[i].what,
					     human_count(caveats[i].count).text, caveats[i].meaning);

		if (caveats[i].count)
			take(sentence, context);
		free(sentence);
	}
	free(stalls);
	report_each_warning(report, take, context);
}

static void warn_with(const char *sentence, void *unused)
{
	(void)unused;
	warn("%s", sentence);
}

void warn_of_losses(struct libtrace_reader *reader)
{
	report_warn_of_caveats(&(struct report){.reader = reader, .losses = libtrace_losses(reader)});
}

void report_warn_of_caveats(const struct report *report)
{
	report_each_caveat(report, warn_with, NULL);
}

char *process_command_line(const struct libtrace_process *process)
{
	size_t size = 1;
	char *line;
	char *at;

	for (const char *const *word = process->command; *word; word++)
		size += strlen(*word) + 1;
	at = line = allocate(size, 1);
	for (const char *const *word = process->command; *word; word++)
		at = stpcpy(stpcpy(at, word == process->command ? "" : " "), *word);
	return line;
}

/* What a report gathers, and the order of its parts. */
#include "analysis/questions/gap_table.h"
#include "analysis/questions/report/sections.h"

#include "analysis/model/events.h"
#include "analysis/questions/report/mismatches.h"
#include "analysis/util/message.h"

#include <string.h>

static void add_caveat(const char *sentence, void *context)
{
	struct answer *answer = context;

	answer_add(answer, answer->format <= FORMAT_HTML ? BLOCK_CAVEAT : BLOCK_WARNING, "%s", sentence);
}

/* JSON has fields for what the summary and the views found. */
static void add_caveats(const struct report *report)
{
	struct gathered gathered = {report->reader, &report->summary, &report->tree, &report->split, NULL};

	if (report->answer->format == FORMAT_JSON)
		gathered = (struct gathered){.reader = report->reader};
	caveats_each(gathered, add_caveat, report->answer);
}

static uint64_t events_skipped(const struct libtrace_reader *reader)
{
	const char *cause;
	uint64_t sum = 0;

	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		for (uint64_t index = 0, count; (count = libtrace_skipped(reader, i, index, &cause)); index++)
			sum += count;
	return sum;
}

static void add_totals(const struct report *report)
{
	const struct summary *summary = &report->summary;
	struct answer *answer = report->answer;

	answer_field(answer, "dropped", value_count(summary->losses.dropped));
	answer_field(answer, "unmatched", value_count(summary->losses.unmatched));
	answer_field(answer, "open", value_count(summary->open));
	answer_field(answer, "damaged", value_count(summary->losses.damaged));
	answer_field(answer, "recorded", value_count(records_in(report->reader)));
	answer_field(answer, "cut", value_count(summary->cut));
	answer_field(answer, "missing_rings", value_count(summary->losses.missing_rings));
	answer_field(answer, "stalls", value_count(summary->stalls.count));
	answer_field(answer, "stall_ns", value_duration(summary->stalls.total));
	answer_field(answer, "runs", value_count(libtrace_run_count(report->reader)));
	answer_field(answer, "digits_folded", value_flag(summary->tallies.fold_digits));
	if (events_skipped(report->reader))
		answer_field(answer, "skipped", value_count(events_skipped(report->reader)));
}

/* A view shares its line of JSON with the field that describes it. */
static void list_view(struct answer *answer, const char *key, struct value about, const char *view_key,
		      const struct table *view)
{
	if (!view)
		return;
	row_end_line(answer->fields);
	answer_field(answer, key, about);
	answer_field(answer, view_key, value_table(view));
}

static struct table *report_gaps(const struct report *report)
{
	struct gaps gaps = gaps_find(report->reader, &report->summary);
	struct table *table = gap_table(report->answer, &gaps);

	gaps_free(&gaps);
	return table;
}

/* The page has the tables in the order in which they are made. */
static int add_tables(const struct report *report, const char *histogram)
{
	struct answer *answer = report->answer;
	const struct table *snapshots = report_snapshots(report);
	const struct table *ranges = report_ranges(report);
	const struct table *split = report->request->split ? report_split(report) : NULL;
	const struct table *tree = report->request->tree ? report_call_paths(report) : NULL;
	const struct table *histograms = histogram ? report_histograms(report, histogram) : NULL;
	SCOPED char *by = split_name(report->request);
	const struct table *graphs;
	const struct table *operators;

	report_usage(report);
	graphs = report_graphs(report);
	operators = report_operators(report);

	answer_list(answer, "ranges", ranges);
	if (report_runtimes(report))
		return -1;
	answer_list(answer, "marks", report_marks(report));
	answer_list(answer, "counters", report_counters(report));
	list_view(answer, "tree_truncated", value_flag(report->tree.truncated), "tree", tree);
	list_view(answer, "by", value_text(by), "split", split);
	if (histograms)
		answer_list(answer, "histograms", histograms);
	answer_list(answer, "graphs", graphs);
	answer_list(answer, "operators", operators);
	answer_list(answer, "snapshots", snapshots);
	answer_list(answer, "open_ranges", report_open_ranges(report));
	answer_list(answer, "mismatches", report_mismatches(answer, &report->summary.mismatches));
	if (answer->format == FORMAT_JSON)
		answer_list(answer, "gaps", report_gaps(report));
	answer->csv = tree ?: split ?: answer->csv ?: ranges;
	return 0;
}

static bool has_range_named(const struct tally_list *ranges, const char *name)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (name_is(name, ranges->items[i]->row.domain, ranges->items[i]->row.name))
			return true;
	return false;
}

/*
 * Where each rank has a `tracectl record` of its own, rank 0 speaks for the job. A rank that has ranges of
 * its own speaks for itself.
 */
static bool is_further_rank(const struct report *report)
{
	const struct libtrace_process *process;

	for (size_t i = 0; (process = libtrace_process_at(report->reader, i)); i++)
		if (process->rank <= 0)
			return false;
	return report->summary.categories & CATEGORY_BIT(CATEGORY_MPI) &&
	       !(report->summary.categories & ~CATEGORIES_OF_RUNTIMES);
}

static int make(struct report *report)
{
	const struct report_request *request = report->request;
	const struct summary *summary = &report->summary;
	const char *histogram = request->histogram;
	struct answer *answer = report->answer;

	if (summary_gather_with_mismatches(&report->summary, report->reader, request->order))
		return -1;
	if (!histogram && request->histogram_if_one_name && summary->ranges.count == 1)
		histogram = summary->ranges.items[0]->row.name;
	if (histogram && !has_range_named(&summary->ranges, histogram))
		return fail(
			summary->tallies.fold_digits
				? "--histogram: no row is named '%s' among so many names; --name gives it one"
				: "--histogram: no finished range is named '%s'; a report without it lists the names",
			histogram);
	if (request->tree && tree_gather(&report->tree, report->reader, request->order))
		return -1;
	if (request->split &&
	    split_gather(&report->split,
			 (struct split_request){request->by, request->key, summary, report->reader, NULL},
			 request->order))
		return -1;
	if (request->split && request->by == BY_ARG && !report->split.key_found)
		return split_refuse_key(report);

	if (request->is_brief && is_further_rank(report)) {
		caveats_warn((struct gathered){.reader = report->reader, .summary = summary});
		return 0;
	}
	add_totals(report);
	answer_list(answer, "processes", report_processes(report));
	add_caveats(report);
	if (add_tables(report, histogram))
		return -1;
	if (!summary->open && !summary->tallies.all.count && !summary->counters.count)
		answer_say(answer, records_in(report->reader) ? "No events match." : "Nothing was recorded.");
	if (answer->format == FORMAT_BENCHMARK)
		return report_benchmark(report);
	return answer->format == FORMAT_HTML ? report_charts(report) : 0;
}

int report_ask(struct answer *answer, struct libtrace_reader *reader, const struct report_request *request)
{
	struct report report = {.answer = answer, .request = request, .reader = reader};
	int result = make(&report);

	split_free(&report.split);
	tree_free(&report.tree);
	summary_free(&report.summary);
	return result;
}

/* tracectl report */
#include "analysis/cli/command.h"
#include "analysis/questions/report/benchmark.h"
#include "analysis/questions/report/views.h"
#include "analysis/render/destination.h"

enum format {
	AS_TEXT,
	AS_JSON,
	AS_CSV,
	AS_MARKDOWN,
	AS_HTML,
	AS_BENCHMARK
};

static void check_views(const struct invocation *invocation, enum format format, enum metric order)
{
	bool tree = option_text(invocation, "tree");
	int views = tree + !!option_text(invocation, "by") + !!option_text(invocation, "histogram");

	option_choice(invocation, "by");
	if (format == AS_CSV && views > 1)
		fail("a CSV file holds one table: give only one of --tree, --by and --histogram");
	if (format == AS_BENCHMARK && views)
		fail("the format benchmark takes none of --tree, --by and --histogram");
	if (format == AS_HTML && option_text(invocation, "by"))
		fail("--by needs the format text, md, json or csv");
	if (tree && order >= METRIC_MIN && order < METRICS)
		fail("--tree can be sorted by count, total, self or name");
}

static void add_views(struct report *report, const struct invocation *invocation, enum format format)
{
	const char *name = option_text(invocation, "histogram");
	bool filtered = option_text(invocation, "name") || option_text(invocation, "category") ||
			option_text(invocation, "group");

	if (!name && filtered && (format == AS_TEXT || format == AS_MARKDOWN) &&
	    report->ranges.count + report->ranges.left_out == 1)
		name = report->ranges.items[0]->name;
	if (name && !report_add_histograms(report, name))
		fail("--histogram: no finished range is named '%s'; a report without it lists the names",
		     name);
	if (option_text(invocation, "tree"))
		report_add_tree(report);
	if (option_text(invocation, "by"))
		report_add_split(report, option_choice(invocation, "by"));
}

static int run(const struct invocation *invocation)
{
	enum format format = option_format(invocation, option_text(invocation, "output"));
	enum metric order =
		option_text(invocation, "sort") ? option_choice(invocation, "sort") : METRIC_TOTAL;
	size_t top = option_count(invocation, "top", SIZE_MAX);
	struct libtrace_reader *reader;
	FILE *out;
	struct report report;

	check_views(invocation, format, order);
	reader = open_operands(invocation, 0);
	out = destination_open(option_text(invocation, "output"));
	report_make(&report, reader, order, top);
	add_views(&report, invocation, format);
	if (format == AS_JSON) {
		report_write_json(&report, out);
		warn_of_losses(reader);
	} else if (format == AS_HTML) {
		report_write_html(&report, out);
	} else if (format == AS_BENCHMARK) {
		report_write_benchmark(&report, out);
		report_warn_of_caveats(&report);
	} else if (format == AS_CSV) {
		report_write_csv(&report, out);
		report_warn_of_caveats(&report);
	} else {
		report_write_page(&report, &(struct page){.out = out, .markdown = format == AS_MARKDOWN});
	}
	destination_close(out);
	report_free(&report);
	libtrace_reader_free(reader);
	return STATUS_DONE;
}

const struct command command_report = {
	.name = "report",
	.usage = "PATH... [OPTION]...",
	.summary = "statistics by name, for a finished, crashed or running program",
	.examples = "  tracectl report libtrace-out\n"
		    "  tracectl report libtrace-out --last --sort self --top 10\n"
		    "  tracectl report libtrace-out --tree\n"
		    "  tracectl report libtrace-out --by rank --histogram step\n"
		    "  tracectl report libtrace-out --name 'aten::*' --format json\n",
	.options =
		(const struct option_spec[]){
			{"format", 0, "text|json|csv|md|html|benchmark",
			 "by default from the suffix of FILE, else text"},
			{"output", 'o', "FILE", "instead of stdout"},
			{"sort", 0, "count|total|self|min|p50|p90|p99|max|name", "total by default"},
			{"top", 0, "N", "only the first N names"},
			{"tree", 0, NULL, "call paths with total and self time"},
			{"by", 0, SPLIT_NAMES, "a row for each name in each of these"},
			{"histogram", 0, "NAME", "how the durations of these ranges are spread"},
			{0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

/* The report as one web page: the tables of the text report, and data from which a script draws charts. */
#include "analysis/model/series.h"
#include "analysis/model/tree.h"
#include "analysis/questions/report/report.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EMBED(name, file)                                                                    \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" HTML_DIRECTORY "/" file "\"\n" \
		".byte 0\n.popsection");                                                     \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_style, "style.css");
EMBED(html_script, "script.js");

enum {
	BINS_MAX = 64
};

/* A narrower bin would show the histogram's own steps as a pattern. */
#define BIN_RATIO_MIN 1.06

static void put_text_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\":", key);
	put_script_string(out, text);
	fputc(',', out);
}

/* Each bin that is not empty, as [from, to, count]. Their edges grow by one ratio. */
static void put_bins(FILE *out, const struct histogram *durations)
{
	double low = (double)durations->min + 1;
	double ratio = ((double)durations->max + 2) / low;
	int bins = (int)fmax(1, fmin(BINS_MAX, log(ratio) / log(BIN_RATIO_MIN)));
	double from = low - 1;
	uint64_t before = 0;

	for (int bin = 1; bin <= bins; bin++) {
		double to = round(low * pow(ratio, (double)bin / bins) - 1);
		uint64_t below = bin == bins ? durations->count : histogram_count_below(durations, to);

		if (below > before)
			fprintf(out, "%s[%.0f,%.0f,%" PRIu64 "]", before ? "," : "", from, to,
				below - before);
		before = below;
		from = to;
	}
}

static void put_range(FILE *out, const struct tally *tally)
{
	const char *title = METRIC_NAMES;

	fputc('{', out);
	put_text_member(out, "name", tally->name);
	for (enum metric metric = METRIC_COUNT; metric < METRICS; metric++) {
		int size = (int)strcspn(title, ",");

		fprintf(out, "\"%.*s\":%" PRIu64 ",", size, title, metric_of(tally, metric));
		title += size + 1;
	}
	fputs("\"bins\":[", out);
	put_bins(out, &tally->durations);
	fputs("]}", out);
}

/* NOLINTNEXTLINE(misc-no-recursion): TREE_DEPTH_MAX bounds it. */
static void put_node(FILE *out, const struct tree_node *node)
{
	fputc('{', out);
	put_text_member(out, "name", node->parent ? node->name : "all threads");
	fprintf(out, "\"count\":%" PRIu64 ",\"total\":%" PRIu64 ",\"self\":%" PRIu64 ",\"children\":[",
		node->count, node->total_ns, node->self_ns);
	for (size_t i = 0; i < node->child_count; i++) {
		fputs(i ? "," : "", out);
		put_node(out, node->children[i]);
	}
	fputs("]}", out);
}

static void put_series(FILE *out, const struct series *series)
{
	fputc('{', out);
	put_text_member(out, "cat", series->category);
	put_text_member(out, "name", series->name);
	put_text_member(out, "key", series->key);
	fprintf(out, "\"pid\":%" PRIu32 ",\"points\":[", series->process->pid);
	for (size_t i = 0; i < SERIES_POINTS; i++) {
		const struct series_point *point = series_point_at(series, i);
		double count = (double)point->count;

		/* The first point always has samples. A sum may have overflowed, and JSON has no infinity. */
		if (point->count)
			fprintf(out, "%s[%.0f,%.9g,%.9g,%.9g]", i ? "," : "", point->time_sum_ns / count,
				point->min, fmax(point->min, fmin(point->sum / count, point->max)),
				point->max);
	}
	fputs("]}", out);
}

static void write_data(const struct report *report, FILE *out)
{
	struct series_set set;
	struct tree tree;

	fputs("<script type=\"application/json\" id=\"data\">{\"ranges\":[", out);
	for (size_t i = 0; i < report->ranges.count; i++) {
		fputs(i ? ",\n" : "", out);
		put_range(out, report->ranges.items[i]);
	}
	fputs("],\n\"tree\":", out);
	tree_gather(&tree, report->reader);
	put_node(out, tree.root);
	tree_free(&tree);
	series_gather(&set, report->reader);
	fprintf(out, ",\n\"more_series\":%s,\"series\":[", set.incomplete ? "true" : "false");
	for (size_t i = 0; i < set.series.count; i++) {
		fputs(i ? ",\n" : "", out);
		put_series(out, set.series.values[i]);
	}
	series_free(&set);
	fputs("]}</script>\n", out);
}

static void write_origin(const struct report *report, const struct libtrace_process *first, FILE *out)
{
	size_t processes = libtrace_process_count(report->reader);
	time_t started = first->start_ns / 1000000000 + first->wall_offset_ns / 1000000000;
	uint64_t records = 0;
	char date[64] = "";
	struct tm parts;

	for (size_t i = 0; i < processes; i++)
		records += libtrace_process_at(report->reader, i)->recorded;
	if (gmtime_r(&started, &parts))
		strftime(date, sizeof(date), "%F %H:%M UTC", &parts);
	fprintf(out, " &middot; %s &middot; %s process%s &middot; %s records", date,
		human_count(processes).text, processes == 1 ? "" : "es", human_count(records).text);
}

static void write_head(const char *title, FILE *out)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
	      out);
	put_html(out, title);
	fprintf(out, " - libtrace</title>\n<style>\n%s</style>\n", html_style);
}

static void count_caveat(const char *sentence, void *count)
{
	(void)sentence;
	++*(size_t *)count;
}

static void write_caveat(const char *sentence, void *page)
{
	page_sentence(page, "%s", sentence);
}

static void write_top(const struct report *report, struct page *page)
{
	const struct libtrace_process *first =
		libtrace_process_count(report->reader) ? libtrace_process_at(report->reader, 0) : NULL;
	char *title = first ? process_command_line(first) : text_copy("No process");
	size_t caveats = 0;

	report_each_caveat(report, count_caveat, &caveats);
	write_head(title, page->out);
	fputs("<header><h1>", page->out);
	put_html(page->out, title);
	fputs("</h1>\n<p>libtrace report", page->out);
	if (first)
		write_origin(report, first, page->out);
	fputs(caveats ? "" : " &middot; <span class=\"whole\">nothing lost</span>", page->out);
	fputs("</p></header>\n", page->out);
	if (caveats) {
		fputs("<section id=\"losses\"><h2>Before you trust these figures</h2>\n", page->out);
		report_each_caveat(report, write_caveat, page);
		fputs("</section>\n", page->out);
	}
	free(title);
}

void report_write_html(const struct report *report, FILE *out)
{
	struct page page = {.out = out, .html = true};

	write_top(report, &page);
	fputs("<main>\n", out);
	report_write_page(report, &page);
	fputs("</main>\n", out);
	write_data(report, out);
	fprintf(out, "<script>\n%s</script>\n</html>\n", html_script);
}

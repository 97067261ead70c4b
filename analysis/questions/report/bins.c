/* The report's distribution of one name's durations. */
#include "analysis/questions/report/views.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	BINS_MAX = 20,
	BAR_COLUMNS = 40
};

/* Both ends belong to it. */
struct bin {
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t count;
};

/* Steps are numbered through all octaves. */
static uint64_t step_start(unsigned step)
{
	unsigned octave = step / HISTOGRAM_STEPS;

	return octave ? (uint64_t)(HISTOGRAM_STEPS + step % HISTOGRAM_STEPS) << (octave - 1) : step;
}

static unsigned step_of(uint64_t value)
{
	unsigned step = 0;

	while (step_start(step + 1) <= value)
		step++;
	return step;
}

/* Bins are made of whole steps, so their counts are exact and their widths grow with the duration. */
static size_t make_bins(const struct histogram *histogram, struct bin *bins)
{
	unsigned first = step_of(histogram->min);
	unsigned last = step_of(histogram->max);
	unsigned width = (last - first) / BINS_MAX + 1;
	size_t count = 0;

	for (unsigned step = first; step <= last; step++) {
		const uint64_t *steps = histogram->octaves[step / HISTOGRAM_STEPS];

		if ((step - first) % width == 0)
			bins[count++] =
				(struct bin){.from_ns = step == first ? histogram->min : step_start(step)};
		bins[count - 1].to_ns = step == last ? histogram->max : step_start(step + 1) - 1;
		bins[count - 1].count += steps ? steps[step % HISTOGRAM_STEPS] : 0;
	}
	return count;
}

bool report_add_histograms(struct report *report, const char *name)
{
	struct tally_list *list = &report->histograms;

	for (size_t i = 0; i < report->ranges.count + report->ranges.left_out; i++)
		if (!strcmp(report->ranges.items[i]->name, name))
			*APPEND(list->items, list->count) = report->ranges.items[i];
	return list->count;
}

/* The tail is what matters, so a single range still shows. */
static void add_bar(struct table *table, uint64_t count, uint64_t most)
{
	size_t columns = (size_t)(BAR_COLUMNS * (double)count / (double)most);
	char bar[BAR_COLUMNS + 1] = {count ? '.' : '\0'};

	table_add(table, memset(bar, '#', columns));
}

static void write_table(const struct tally *tally, struct page *page)
{
	char *heading = text_format("Durations of %s (%s)", tally->name, tally->category);
	struct bin bins[BINS_MAX];
	size_t count = make_bins(&tally->durations, bins);
	uint64_t most = 1;
	struct table table;

	for (size_t i = 0; i < count; i++)
		most = bins[i].count > most ? bins[i].count : most;
	table_begin(&table, "from,to,count,<");
	for (size_t i = 0; i < count; i++) {
		table_add(&table, human_time((double)bins[i].from_ns).text);
		table_add(&table, human_time((double)bins[i].to_ns).text);
		table_add(&table, human_count(bins[i].count).text);
		add_bar(&table, bins[i].count, most);
	}
	table_print(&table, page, heading);
	free(heading);
}

void report_write_histogram_tables(const struct report *report, struct page *page)
{
	for (size_t i = 0; i < report->histograms.count; i++)
		write_table(report->histograms.items[i], page);
}

void report_write_histogram_member(const struct report *report, FILE *out)
{
	fputs(",\n \"histograms\":[", out);
	for (size_t i = 0; i < report->histograms.count; i++) {
		const struct tally *tally = report->histograms.items[i];
		struct bin bins[BINS_MAX];
		size_t count = make_bins(&tally->durations, bins);

		fprintf(out, "%s\n  {\"cat\":\"%s\",\"name\":", i ? "," : "", tally->category);
		put_json_string(out, tally->name);
		fputs(",\"bins\":[", out);
		for (size_t j = 0; j < count; j++)
			fprintf(out,
				"%s{\"from_ns\":%" PRIu64 ",\"to_ns\":%" PRIu64 ",\"count\":%" PRIu64 "}",
				j ? "," : "", bins[j].from_ns, bins[j].to_ns, bins[j].count);
		fputs("]}", out);
	}
	fputc(']', out);
}

void report_write_histogram_csv(const struct report *report, FILE *out)
{
	fputs("cat,name,from_ns,to_ns,count\n", out);
	for (size_t i = 0; i < report->histograms.count; i++) {
		const struct tally *tally = report->histograms.items[i];
		struct bin bins[BINS_MAX];
		size_t count = make_bins(&tally->durations, bins);

		for (size_t j = 0; j < count; j++) {
			fprintf(out, "%s,", tally->category);
			put_csv_field(out, tally->name);
			fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", bins[j].from_ns, bins[j].to_ns,
				bins[j].count);
		}
	}
}

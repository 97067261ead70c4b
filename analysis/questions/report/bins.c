/* The report's distribution of one name's durations. */
#include "analysis/questions/report/sections.h"

#include <string.h>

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

static void add_bin(struct table *table, const struct bin *bin, uint64_t fullest)
{
	size_t columns = (size_t)(BAR_COLUMNS * (double)bin->count / (double)fullest);
	/* The tail is what matters, so a single range still shows. */
	char bar[BAR_COLUMNS + 1] = {bin->count ? '.' : '\0'};

	row_add(table, "from", "from_ns", value_duration(bin->from_ns));
	row_add(table, "to", "to_ns", value_duration(bin->to_ns));
	row_add(table, "count", "count", value_count(bin->count));
	row_add(table, "", NULL, value_text(memset(bar, '#', columns)));
}

/* CSV cannot nest tables, so `flat` gets each bin with its name. */
static struct table *show_histogram(struct answer *answer, const struct tally *tally, struct table *flat)
{
	SCOPED char *title = name_title(tally->row.domain, tally->row.name);
	SCOPED char *heading = text_format("Durations of %s (%s)", title, tally->row.category);
	struct table *table = table_new(answer, TABLE_ON_ONE_LINE);
	struct bin bins[BINS_MAX];
	size_t count = make_bins(&tally->durations, bins);
	uint64_t fullest = 1;

	for (size_t i = 0; i < count; i++)
		fullest = bins[i].count > fullest ? bins[i].count : fullest;
	for (size_t i = 0; i < count; i++) {
		row_begin(table, FOR_ALL);
		add_bin(table, &bins[i], fullest);
		row_begin(flat, FOR_PROGRAMS);
		report_add_name(flat, &tally->row);
		add_bin(flat, &bins[i], fullest);
	}
	answer_show(answer, heading, table);
	return table;
}

struct table *report_histograms(const struct report *report, const char *name)
{
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	struct table *flat = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < report->summary.ranges.count; i++) {
		const struct tally *tally = report->summary.ranges.items[i];

		if (!name_is(name, tally->row.domain, tally->row.name))
			continue;
		row_begin(table, FOR_PROGRAMS);
		report_add_name(table, &tally->row);
		row_add(table, NULL, "bins", value_table(show_histogram(report->answer, tally, flat)));
	}
	report->answer->csv = flat;
	return table;
}

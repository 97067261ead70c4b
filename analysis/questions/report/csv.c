/* The report as CSV: one table, of the view that was asked for or else of the ranges. */
#include "analysis/questions/report/views.h"
#include "analysis/render/escape.h"

#include <inttypes.h>

void put_csv_metrics(FILE *out, const struct tally *tally)
{
	for (enum metric metric = 0; metric < METRICS; metric++) {
		if (tally)
			fprintf(out, ",%" PRIu64, metric_of(tally, metric));
		else
			fprintf(out, ",%s", metric_field(metric));
	}
	fputc('\n', out);
}

static void write_ranges(const struct tally_list *ranges, FILE *out)
{
	fputs("cat,name", out);
	put_csv_metrics(out, NULL);
	for (size_t i = 0; i < ranges->count; i++) {
		fprintf(out, "%s,", ranges->items[i]->category);
		put_csv_field(out, ranges->items[i]->name);
		put_csv_metrics(out, ranges->items[i]);
	}
}

void report_write_csv(const struct report *report, FILE *out)
{
	if (report->tree)
		report_write_tree_csv(report, out);
	else if (report->split)
		report_write_split_csv(report, out);
	else if (report->histograms.count)
		report_write_histogram_csv(report, out);
	else
		write_ranges(&report->ranges, out);
}

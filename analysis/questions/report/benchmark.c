#include "analysis/questions/report/benchmark.h"

#include "analysis/model/soundness.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The action follows an entry by its name, which must thus be unique whatever else the capture holds. */
static void put_range(FILE *out, const struct tally *tally)
{
	char *name = text_format("%s (%s)", tally->name, tally->category);

	fputs("\n {\"name\":", out);
	put_json_string(out, name);
	fprintf(out, ",\"unit\":\"ns\",\"value\":%" PRIu64 ",\"extra\":\"median of %s; p99 %s; total %s\"}",
		metric_of(tally, METRIC_P50), human_count(metric_of(tally, METRIC_COUNT)).text,
		human_time((double)metric_of(tally, METRIC_P99)).text,
		human_time((double)metric_of(tally, METRIC_TOTAL)).text);
	free(name);
}

void report_write_benchmark(const struct report *report, FILE *out)
{
	char *reason = why_broken(report->reader);

	if (reason)
		fail(BROKEN_CAPTURE, reason);
	if (!report->ranges.count)
		fail("there is no finished range to report as a benchmark");
	for (size_t i = 0; i < report->ranges.count; i++) {
		fputc(i ? ',' : '[', out);
		put_range(out, report->ranges.items[i]);
	}
	for (size_t i = 0; i < report->counters.count; i++)
		if (!strcmp(report->counters.items[i]->category, "process_memory_hwm"))
			fprintf(out, ",\n {\"name\":\"peak memory\",\"unit\":\"bytes\",\"value\":%.0f}",
				report->counters.items[i]->max);
	fputs("]\n", out);
}

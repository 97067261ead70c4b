/* A report as the JSON that github-action-benchmark reads with `tool: customSmallerIsBetter`. */
#pragma once

#include "analysis/questions/report/report.h"

/* That action is a gate too, so a broken capture, or one without ranges, ends the tool. */
void report_write_benchmark(const struct report *report, FILE *out);

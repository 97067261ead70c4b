/* The log ratios that a rank test counts. Their median estimates a change, and two others bound it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each ratio is rows[i] + columns[j]. They are never listed, as 1,000 runs a side make a million. */
struct log_ratios {
	double *rows, *columns; /* ascending */
	size_t row_count, column_count;
	bool paired;
	size_t count;
};

/*
 * The means of two pairs' log ratios that are less than rank_cap() apart in sorted order. As many of them are
 * positive as the capped ranks of the positive log ratios add up to. A side has at least one run.
 */
struct log_ratios log_ratios_paired(const double *base, const double *candidate, size_t pairs);
/* The log ratio of each candidate run to each base run. */
struct log_ratios log_ratios_unpaired(const double *base, size_t base_runs, const double *candidate,
				      size_t candidate_runs);
void log_ratios_free(struct log_ratios *ratios);

/* The smallest has the index 0. */
double log_ratios_at(const struct log_ratios *ratios, size_t index);
double log_ratios_median(const struct log_ratios *ratios);
/* The test's statistic: the ratios on the rarer side of zero. Ties join them, so they never make a change. */
size_t log_ratios_dissenting(const struct log_ratios *ratios);

/* A zero has no logarithm, so values count as half a unit at least. */
double positive_value(double value);
/* 0 if there are none. */
double median_of(const double *values, size_t count);

/* Counters over time, thinned out in bounded memory. */
#pragma once

#include "analysis/model/rows.h"

enum {
	SERIES_POINTS = 256,
	SERIES_MAX = 256
};

/* The values of one stretch of time. Its extremes are kept, so a spike stays visible. */
struct series_point {
	uint64_t count;
	double time_sum_ns;
	double sum;
	double min;
	double max;
};

/* One key of one counter in one process. Times count from the run's first event. */
struct series {
	struct row_key row;
	const struct libtrace_process *process;
	int64_t first_ns;
	int64_t last_ns;
	unsigned shift; /* a point covers 2^shift ns */
	struct series_point circle[SERIES_POINTS];
};

/* Rows of struct series. Free them whatever the result. */
int series_gather(struct rows *set, struct libtrace_reader *reader);
/* In order of time, for `index` below SERIES_POINTS. A point may have no values. */
const struct series_point *series_point_at(const struct series *series, size_t index);

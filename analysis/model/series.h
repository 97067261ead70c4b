/* Counters over time, downsampled in bounded memory. */
#pragma once

#include "analysis/util/dictionary.h"
#include "libtrace/reader.h"

#include <stdbool.h>

enum {
	SERIES_POINTS = 256,
	SERIES_MAX = 256
};

/* The samples of one stretch of time. Its extremes are kept, so a spike stays visible. */
struct series_point {
	uint64_t count;
	double time_sum_ns;
	double sum;
	double min;
	double max;
};

/* One key of one counter in one process. Times count from the run's first event. */
struct series {
	const struct libtrace_process *process;
	const char *category;
	const char *name;
	const char *key;
	int64_t first_ns;
	int64_t last_ns;
	unsigned shift; /* a point covers 2^shift ns */
	struct series_point circle[SERIES_POINTS];
};

struct series_set {
	struct dictionary series;
	bool incomplete; /* there were more than SERIES_MAX */
};

void series_gather(struct series_set *set, struct libtrace_reader *reader);
/* In order of time, for `index` below SERIES_POINTS. A point may have no samples. */
const struct series_point *series_point_at(const struct series *series, size_t index);
void series_free(struct series_set *set);

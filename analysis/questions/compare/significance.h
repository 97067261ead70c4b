/* Decides whether names became slower. An observation is a whole run, never an event. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum verdict {
	VERDICT_UNCHANGED,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_INCONCLUSIVE
};

struct comparison {
	/* A value for each run, none negative. Paired runs have the same index. */
	const double *base, *candidate;
	size_t base_runs, candidate_runs;

	/* What judge() fills in. */
	double base_value;      /* the median, or as near to it as the next allows */
	double candidate_value; /* what `change` makes of that; within the candidate's runs */
	double change;          /* 0.1 is 10% more; finite, as a zero counts as half a unit */
	double low, high; /* 95% interval of `change`; -INFINITY and INFINITY with too few runs for one */
	double p_value;   /* two-sided, corrected for the number of comparisons */
	enum verdict verdict;
	size_t runs_needed; /* if inconclusive, about how many runs a side would decide it; else 0 */
};

struct judging {
	bool paired;
	double threshold; /* 0.05 is 5% */
	double floor;     /* in the values' unit */
};

/* Judges the comparisons as one family: the chance of any false alarm does not grow with `count`. */
void judge(struct comparison *comparisons, size_t count, struct judging judging);

/* How the rank statistics fall when nothing changed: capped signed ranks for pairs, else Mann-Whitney's U. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct design {
	bool paired;
	size_t base_runs, candidate_runs; /* equal, if paired */
};

struct null_distribution {
	struct design design;
	size_t ratios;
	double *at_most;  /* by statistic, up to half the ratios; NULL where the normal curve stands in */
	double deviation; /* of the statistic */
};

/* The highest rank that a pair can have, so that a disturbed run weighs no more than an ordinary one. */
size_t rank_cap(size_t pairs);
/* The greatest value of the statistic. */
size_t ratio_count(struct design design);
/* The two-sided p-value when all runs agree. */
double least_p_value(struct design design);

struct null_distribution null_distribution_of(struct design design);
void null_distribution_free(struct null_distribution *null);
/* Two-sided. */
double null_distribution_p_value(const struct null_distribution *null, size_t dissenting);
/* How many values of the statistic, from 0, have a p-value of `level` or less. */
size_t null_distribution_rejected(const struct null_distribution *null, double level);

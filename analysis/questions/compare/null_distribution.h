/* How the rank statistics fall when nothing changed: capped signed ranks for pairs, else Mann-Whitney's U. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct design {
	bool paired;
	size_t base_runs, candidate_runs; /* equal, if paired */
};

struct chance {
	struct design design;
	size_t shifts;
	double *at_most;  /* by statistic, up to half the shifts; NULL where the normal curve stands in */
	double deviation; /* of the statistic */
};

/* The highest rank that a pair can have, so that a disturbed run weighs no more than an ordinary one. */
size_t rank_cap(size_t pairs);
/* The greatest value of the statistic. */
size_t shift_count(struct design design);
/* The two-sided p-value when all runs agree. */
double least_p_value(struct design design);

struct chance chance_of(struct design design);
void chance_free(struct chance *chance);
/* Two-sided. */
double chance_p_value(const struct chance *chance, size_t dissenting);
/* How many values of the statistic, from 0, have a p-value of `level` or less. */
size_t chance_rejected(const struct chance *chance, double level);

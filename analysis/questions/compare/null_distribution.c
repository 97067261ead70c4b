#include "analysis/questions/compare/null_distribution.h"

#include "analysis/util/memory.h"

#include <math.h>

enum {
	/* Past this many runs on both sides the normal curve is close, and errs towards larger p in the far
	 * tail. */
	EXACT_RUNS = 50
};

static size_t smaller(size_t first, size_t second)
{
	return first < second ? first : second;
}

size_t rank_cap(size_t pairs)
{
	return (pairs + 1) / 2;
}

size_t ratio_count(struct design design)
{
	size_t cap = rank_cap(design.base_runs);

	if (!design.paired)
		return design.base_runs * design.candidate_runs;
	return cap * (cap + 1) / 2 + (design.base_runs - cap) * cap;
}

/* The ways to give the pairs signs, or to deal the runs to two sides. */
static double arrangements(struct design design)
{
	size_t few = smaller(design.base_runs, design.candidate_runs);
	size_t many = design.base_runs + design.candidate_runs - few;
	double ways = 1;

	for (size_t i = 1; i <= few; i++)
		ways = design.paired ? ways * 2 : ways * (double)(many + i) / (double)i;
	return ways;
}

double least_p_value(struct design design)
{
	return fmin(1, 2 / arrangements(design));
}

/* The coefficients of the product of 1 + x^rank. */
static void count_signed_ranks(double *ways, size_t last, size_t pairs)
{
	for (size_t i = 1; i <= pairs; i++) {
		size_t rank = smaller(i, rank_cap(pairs));

		for (size_t sum = last; sum >= rank; sum--)
			ways[sum] += ways[sum - rank];
	}
}

/* The coefficients of the product of (1 - x^(many + i)) / (1 - x^i), a Gaussian binomial. */
static void count_rank_sums(double *ways, size_t last, size_t few, size_t many)
{
	for (size_t i = 1; i <= few; i++) {
		for (size_t sum = last; sum >= many + i; sum--)
			ways[sum] -= ways[sum - many - i];
		for (size_t sum = i; sum <= last; sum++)
			ways[sum] += ways[sum - i];
	}
}

static double variance(struct design design)
{
	double squares = 0;

	if (!design.paired)
		return (double)ratio_count(design) * (double)(design.base_runs + design.candidate_runs + 1) /
		       12;
	for (size_t i = 1; i <= design.base_runs; i++)
		squares += pow((double)smaller(i, rank_cap(design.base_runs)), 2);
	return squares / 4;
}

struct null_distribution null_distribution_of(struct design design)
{
	struct null_distribution null = {design, ratio_count(design), NULL, sqrt(variance(design))};
	size_t few = smaller(design.base_runs, design.candidate_runs), last = null.ratios / 2;
	double all = arrangements(design), so_far = 0;

	if (few > EXACT_RUNS)
		return null;
	null.at_most = allocate(last + 1, sizeof(*null.at_most));
	null.at_most[0] = 1;
	if (design.paired)
		count_signed_ranks(null.at_most, last, few);
	else
		count_rank_sums(null.at_most, last, few, design.base_runs + design.candidate_runs - few);
	for (size_t sum = 0; sum <= last; sum++) {
		so_far += null.at_most[sum];
		null.at_most[sum] = so_far / all;
	}
	return null;
}

void null_distribution_free(struct null_distribution *null)
{
	free(null->at_most);
}

double null_distribution_p_value(const struct null_distribution *null, size_t dissenting)
{
	if (2 * dissenting >= null->ratios)
		return 1;
	if (null->at_most)
		return fmin(1, 2 * null->at_most[dissenting]);
	return erfc(((double)null->ratios / 2 - (double)dissenting - 0.5) / null->deviation / M_SQRT2);
}

size_t null_distribution_rejected(const struct null_distribution *null, double level)
{
	size_t low = 0, high = null->ratios;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (null_distribution_p_value(null, middle) <= level)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#include "analysis/questions/compare/significance.h"

#include "analysis/questions/compare/log_ratios.h"
#include "analysis/questions/compare/null_distribution.h"
#include "analysis/util/memory.h"

#include <math.h>

/* The chance of any false alarm in a family, and of an interval that misses. */
static const double LEVEL = 0.05;
/* In standard errors: half a 95% interval, and the room that makes a test succeed four times in five. */
static const double Z_INTERVAL = 1.96, Z_POWER = 0.84;
/* Logarithms round, and a change of exactly the threshold is not above it. */
static const double ROUNDING = 1e-12;

static struct design design_of(const struct comparison *comparison, bool paired)
{
	size_t base = comparison->base_runs, candidate = comparison->candidate_runs;

	if (paired)
		base = candidate = base < candidate ? base : candidate;
	return (struct design){paired, base, candidate};
}

/*
 * The ratio of two medians need not be the test's change, nor even have its sign. So the candidate's own
 * median stands only where it is that change, which spares it the rounding and keeps a zero.
 */
static double changed_value(const struct comparison *comparison, double log_ratio)
{
	double value = positive_value(comparison->base_value) * exp(log_ratio);
	double median = comparison->candidate_value;

	return fabs(value / positive_value(median) - 1) < ROUNDING ? median : value;
}

/* Fills in all but the verdict. The p-value is not yet corrected. */
static void estimate(struct comparison *comparison, const struct null_distribution *null)
{
	struct design design = null->design;
	size_t outside = null_distribution_rejected(null, LEVEL);
	struct log_ratios ratios;
	double log_ratio;

	comparison->base_value = median_of(comparison->base, comparison->base_runs);
	comparison->candidate_value = median_of(comparison->candidate, comparison->candidate_runs);
	comparison->change = 0;
	comparison->low = -INFINITY;
	comparison->high = INFINITY;
	comparison->p_value = 1;
	if (!null->ratios)
		return;
	if (design.paired)
		ratios = log_ratios_paired(comparison->base, comparison->candidate, design.base_runs);
	else
		ratios = log_ratios_unpaired(comparison->base, design.base_runs, comparison->candidate,
					     design.candidate_runs);
	log_ratio = log_ratios_median(&ratios);
	comparison->change = expm1(log_ratio);
	comparison->candidate_value = changed_value(comparison, log_ratio);
	comparison->p_value = null_distribution_p_value(null, log_ratios_dissenting(&ratios));
	if (outside) {
		comparison->low = expm1(log_ratios_at(&ratios, outside - 1));
		comparison->high = expm1(log_ratios_at(&ratios, ratios.count - outside));
	}
	log_ratios_free(&ratios);
}

static int by_runs(const void *left, const void *right)
{
	const struct comparison *first = *(struct comparison *const *)left,
				*second = *(struct comparison *const *)right;

	return ORDER(first->base_runs, second->base_runs)
		       ?: ORDER(first->candidate_runs, second->candidate_runs);
}

/* Those with the same numbers of runs share one distribution. */
static void estimate_all(struct comparison **family, size_t count, bool paired)
{
	qsort((void *)family, count, sizeof(*family), by_runs);
	for (size_t first = 0, i = 0; first < count; first = i) {
		struct null_distribution null = null_distribution_of(design_of(family[first], paired));

		for (; i < count && !by_runs((void *)&family[first], (void *)&family[i]); i++)
			estimate(family[i], &null);
		null_distribution_free(&null);
	}
}

static int by_p_value(const void *left, const void *right)
{
	return ORDER((*(struct comparison *const *)left)->p_value,
		     (*(struct comparison *const *)right)->p_value);
}

/* Holm's method. */
static void correct(struct comparison **family, size_t count)
{
	double highest = 0;

	qsort((void *)family, count, sizeof(*family), by_p_value);
	for (size_t i = 0; i < count; i++) {
		highest = fmax(highest, family[i]->p_value * (double)(count - i));
		family[i]->p_value = fmin(1, highest);
	}
}

static bool can_be_significant(struct design design, size_t family_size)
{
	return least_p_value(design) * (double)family_size <= LEVEL;
}

/* The runs a side that would give a verdict four times in five, if the change and the noise stay as
 * estimated. */
static double runs_for_noise(const struct comparison *comparison, struct design design, double margin,
			     size_t family_size)
{
	double error = (log1p(comparison->high) - log1p(comparison->low)) / (2 * Z_INTERVAL);
	double runs = 2 / (1 / (double)design.base_runs + 1 / (double)design.candidate_runs);
	double distance = fabs(log1p(comparison->change));
	/* A little above the normal quantile of the corrected level, as rank tests need with few runs. */
	double errors = sqrt(2 * log((double)family_size / LEVEL));

	if (!isfinite(error) || error == 0)
		return 0;
	if (fabs(comparison->change) <= margin) {
		distance = log1p(margin) - distance;
		errors = Z_INTERVAL;
	}
	/* A distance far below its own error is luck, and would ask for runs without end. */
	return runs * pow((errors + Z_POWER) * error / fmax(distance, error / 2), 2);
}

static size_t runs_needed(const struct comparison *comparison, struct design design, double margin,
			  size_t family_size)
{
	size_t runs =
		1 + (design.base_runs < design.candidate_runs ? design.base_runs : design.candidate_runs);

	while (!can_be_significant((struct design){design.paired, runs, runs}, family_size))
		runs++;
	return (size_t)fmax((double)runs, ceil(runs_for_noise(comparison, design, margin, family_size)));
}

static void decide(struct comparison *comparison, struct judging judging, size_t family_size)
{
	struct design design = design_of(comparison, judging.paired);
	double margin =
		fmax(judging.threshold, judging.floor / positive_value(comparison->base_value)) + ROUNDING;

	comparison->runs_needed = 0;
	if (comparison->p_value <= LEVEL && fabs(comparison->change) > margin) {
		comparison->verdict = comparison->change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
	} else if (comparison->low >= -margin && comparison->high <= margin &&
		   can_be_significant(design, family_size)) {
		comparison->verdict = VERDICT_UNCHANGED;
	} else {
		comparison->verdict = VERDICT_INCONCLUSIVE;
		comparison->runs_needed = runs_needed(comparison, design, margin, family_size);
	}
}

/* Where runs are spread widely, the base's median with the change can lie outside all the new runs. */
static void keep_among_runs(struct comparison *comparison)
{
	double value = comparison->candidate_value;
	double least = INFINITY;
	double most = 0;

	for (size_t i = 0; i < comparison->candidate_runs; i++) {
		least = fmin(least, comparison->candidate[i]);
		most = fmax(most, comparison->candidate[i]);
	}
	if (!comparison->candidate_runs || (least <= value && value <= most))
		return;
	comparison->candidate_value = value < least ? least : most;
	comparison->base_value =
		positive_value(comparison->base_value) * positive_value(comparison->candidate_value) / value;
}

void judge(struct comparison *comparisons, size_t count, struct judging judging)
{
	struct comparison **family = (struct comparison **)allocate(count, sizeof(*family));

	for (size_t i = 0; i < count; i++)
		family[i] = &comparisons[i];
	estimate_all(family, count, judging.paired);
	correct(family, count);
	for (size_t i = 0; i < count; i++) {
		decide(&comparisons[i], judging, count);
		keep_among_runs(&comparisons[i]);
	}
	free((void *)family);
}

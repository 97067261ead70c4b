#include "analysis/questions/compare/log_ratios.h"

#include "analysis/questions/compare/null_distribution.h"
#include "analysis/util/message.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The shifts as a limit divides them. */
struct cut {
	size_t at_most;      /* how many do not exceed the limit */
	double below, above; /* the greatest of those, and the least of the others */
};

static int ascending(const void *left, const void *right)
{
	double first = *(const double *)left, second = *(const double *)right;

	return (first > second) - (first < second);
}

double positive_value(double value)
{
	return value > 0.5 ? value : 0.5;
}

double median_of(const double *values, size_t count)
{
	double *sorted, median;

	if (!count)
		return 0;
	sorted = memcpy(allocate(count, sizeof(*values)), values, count * sizeof(*values));
	qsort(sorted, count, sizeof(*sorted), ascending);
	median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
	free(sorted);
	return median;
}

struct shifts shifts_paired(const double *base, const double *candidate, size_t pairs)
{
	double *halves = allocate(pairs, sizeof(*halves));

	for (size_t i = 0; i < pairs; i++)
		halves[i] = (log(positive_value(candidate[i])) - log(positive_value(base[i]))) / 2;
	qsort(halves, pairs, sizeof(*halves), ascending);
	return (struct shifts){halves, halves, pairs,
			       pairs,  true,   shift_count((struct design){true, pairs, pairs})};
}

static double *sorted_logs(const double *values, size_t count, double sign)
{
	double *logs = allocate(count, sizeof(*logs));

	for (size_t i = 0; i < count; i++)
		logs[i] = sign * log(positive_value(values[i]));
	qsort(logs, count, sizeof(*logs), ascending);
	return logs;
}

struct shifts shifts_unpaired(const double *base, size_t base_runs, const double *candidate,
			      size_t candidate_runs)
{
	return (struct shifts){.rows = sorted_logs(base, base_runs, -1),
			       .columns = sorted_logs(candidate, candidate_runs, 1),
			       .row_count = base_runs,
			       .column_count = candidate_runs,
			       .count = base_runs * candidate_runs};
}

void shifts_free(struct shifts *shifts)
{
	if (!shifts->paired)
		free(shifts->columns);
	free(shifts->rows);
}

static size_t clamp(size_t value, size_t least, size_t most)
{
	return value < least ? least : value > most ? most : value;
}

/* One pass, since the first column past the limit only moves left from row to row. */
static struct cut cut_at(const struct shifts *shifts, double limit)
{
	const double *columns = shifts->columns;
	size_t past = shifts->column_count, width = shifts->paired ? rank_cap(past) : past;
	struct cut cut = {0, -INFINITY, INFINITY};

	for (size_t i = 0; i < shifts->row_count; i++) {
		double row = shifts->rows[i];
		size_t first = shifts->paired ? i : 0, end = clamp(first + width, 0, shifts->column_count),
		       split;

		while (past && row + columns[past - 1] > limit)
			past--;
		split = clamp(past, first, end);
		cut.at_most += split - first;
		if (split > first && row + columns[split - 1] > cut.below)
			cut.below = row + columns[split - 1];
		if (split < end && row + columns[split] < cut.above)
			cut.above = row + columns[split];
	}
	return cut;
}

/* Bisects by value. Both ends are always shifts, so the result is exact. */
double shifts_at(const struct shifts *shifts, size_t index)
{
	double low = shifts->rows[0] + shifts->columns[0];
	double high = shifts->rows[shifts->row_count - 1] + shifts->columns[shifts->column_count - 1];

	while (low < high) {
		double middle = (low + high) / 2;
		struct cut cut = cut_at(shifts, middle < high ? middle : low);

		if (cut.at_most > index)
			high = cut.below;
		else
			low = cut.above;
	}
	return low;
}

double shifts_median(const struct shifts *shifts)
{
	double upper = shifts_at(shifts, shifts->count / 2);

	return shifts->count % 2 ? upper : (shifts_at(shifts, shifts->count / 2 - 1) + upper) / 2;
}

size_t shifts_dissenting(const struct shifts *shifts)
{
	size_t not_above = cut_at(shifts, 0).at_most,
	       not_below = shifts->count - cut_at(shifts, -DBL_MIN).at_most;

	return not_above < not_below ? not_above : not_below;
}

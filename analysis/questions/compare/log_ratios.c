#include "analysis/questions/compare/log_ratios.h"

#include "analysis/questions/compare/null_distribution.h"
#include "analysis/util/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The ratios as a limit divides them. */
struct cut {
	size_t at_most;      /* how many do not exceed the limit */
	double below, above; /* the greatest of those, and the least of the others */
};

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

double positive_value(double value)
{
	return value > 0.5 ? value : 0.5;
}

double median_of(const double *values, size_t count)
{
	SCOPED double *sorted = allocate(count, sizeof(*values));

	if (!count)
		return 0;
	qsort(memcpy(sorted, values, count * sizeof(*values)), count, sizeof(*sorted), ascending);
	return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

struct log_ratios log_ratios_paired(const double *base, const double *candidate, size_t pairs)
{
	double *half_logs = allocate(pairs, sizeof(*half_logs));

	for (size_t i = 0; i < pairs; i++)
		half_logs[i] = (log(positive_value(candidate[i])) - log(positive_value(base[i]))) / 2;
	qsort(half_logs, pairs, sizeof(*half_logs), ascending);
	return (struct log_ratios){half_logs, half_logs, pairs,
				   pairs,     true,      ratio_count((struct design){true, pairs, pairs})};
}

static double *sorted_logs(const double *values, size_t count, double sign)
{
	double *logs = allocate(count, sizeof(*logs));

	for (size_t i = 0; i < count; i++)
		logs[i] = sign * log(positive_value(values[i]));
	qsort(logs, count, sizeof(*logs), ascending);
	return logs;
}

struct log_ratios log_ratios_unpaired(const double *base, size_t base_runs, const double *candidate,
				      size_t candidate_runs)
{
	return (struct log_ratios){.rows = sorted_logs(base, base_runs, -1),
				   .columns = sorted_logs(candidate, candidate_runs, 1),
				   .row_count = base_runs,
				   .column_count = candidate_runs,
				   .count = base_runs * candidate_runs};
}

void log_ratios_free(struct log_ratios *ratios)
{
	if (!ratios->paired)
		free(ratios->columns);
	free(ratios->rows);
}

static size_t clamp(size_t value, size_t least, size_t most)
{
	return value < least ? least : value > most ? most : value;
}

/* One pass, since the first column past the limit only moves left from row to row. */
static struct cut cut_at(const struct log_ratios *ratios, double limit)
{
	const double *columns = ratios->columns;
	size_t past = ratios->column_count, width = ratios->paired ? rank_cap(past) : past;
	struct cut cut = {0, -INFINITY, INFINITY};

	for (size_t i = 0; i < ratios->row_count; i++) {
		double row = ratios->rows[i];
		size_t first = ratios->paired ? i : 0, end = clamp(first + width, 0, ratios->column_count),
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

/* Bisects by value. Both ends are always ratios, so the result is exact. */
double log_ratios_at(const struct log_ratios *ratios, size_t index)
{
	double low = ratios->rows[0] + ratios->columns[0];
	double high = ratios->rows[ratios->row_count - 1] + ratios->columns[ratios->column_count - 1];

	while (low < high) {
		double middle = (low + high) / 2;
		struct cut cut = cut_at(ratios, middle < high ? middle : low);

		if (cut.at_most > index)
			high = cut.below;
		else
			low = cut.above;
	}
	return low;
}

double log_ratios_median(const struct log_ratios *ratios)
{
	double upper = log_ratios_at(ratios, ratios->count / 2);

	return ratios->count % 2 ? upper : (log_ratios_at(ratios, ratios->count / 2 - 1) + upper) / 2;
}

size_t log_ratios_dissenting(const struct log_ratios *ratios)
{
	size_t not_above = cut_at(ratios, 0).at_most,
	       not_below = ratios->count - cut_at(ratios, -DBL_MIN).at_most;

	return not_above < not_below ? not_above : not_below;
}

#include "analysis/util/histogram.h"

#include "suite.h"

enum {
	SAMPLES = 1000
};

static int compare(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

START_TEST(merged_percentiles_are_within_one_percent)
{
	for (unsigned shift = 1; shift < 60; shift++) {
		struct histogram halves[2] = {0};
		uint64_t values[SAMPLES];

		for (size_t i = 0; i < SAMPLES; i++) {
			values[i] = seeded_random() >> shift >> seeded_random() % 8;
			histogram_add(&halves[i % 2], (int64_t)values[i]);
		}
		histogram_merge(&halves[0], &halves[1]);
		qsort(values, SAMPLES, sizeof(*values), compare);
		ck_assert_uint_eq(histogram_percentile(halves, 0), values[0]);
		ck_assert_uint_eq(histogram_percentile(halves, 100), values[SAMPLES - 1]);
		for (unsigned percent = 1; percent < 100; percent++) {
			uint64_t exact = values[percent * SAMPLES / 100 - 1];

			ck_assert_uint_le(llabs((int64_t)(histogram_percentile(halves, percent) - exact)),
					  exact / 100);
		}
		histogram_free(&halves[0]);
		histogram_free(&halves[1]);
	}
}

START_TEST(empty_and_negative_count_as_zero)
{
	struct histogram histogram = {0};

	ck_assert_uint_eq(histogram_percentile(&histogram, 50), 0);
	histogram_add(&histogram, -5);
	ck_assert(histogram.count == 1 && !histogram.total && !histogram.max);
	histogram_free(&histogram);
}

RUN_SUITE("histogram", merged_percentiles_are_within_one_percent, empty_and_negative_count_as_zero)

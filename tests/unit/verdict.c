#include "analysis/questions/compare/significance.h"

#include "suite.h"

#include <math.h>

enum {
	MOST_RUNS = 1000
};

static double base[MOST_RUNS], candidate[MOST_RUNS];

/* Runs that all take the same time. The next call overwrites them. */
static struct comparison steady(double before, double after, size_t runs)
{
	for (size_t i = 0; i < runs; i++) {
		base[i] = before;
		candidate[i] = after;
	}
	return (struct comparison){
		.base = base, .candidate = candidate, .base_runs = runs, .candidate_runs = runs};
}

/* The verdict on one of `count` names that all behave alike. */
static struct comparison among(size_t count, struct comparison one, bool paired)
{
	struct comparison *family = calloc(count, sizeof(*family));

	for (size_t i = 0; i < count; i++)
		family[i] = one;
	judge(family, count, (struct judging){paired, 0.05, 100});
	one = family[count - 1];
	free(family);
	ck_assert(isfinite(one.change) && one.low <= one.change && one.change <= one.high);
	ck_assert((one.verdict == VERDICT_INCONCLUSIVE) == (one.runs_needed > 0));
	return one;
}

START_TEST(a_change_must_pass_the_threshold_and_the_floor)
{
	static const struct {
		double before, after;
		enum verdict verdict;
	} cases[] = {
		{1e6, 1e6, VERDICT_UNCHANGED},  {1e6, 1050000, VERDICT_UNCHANGED},
		{1e6, 1050001, VERDICT_SLOWER}, {1e6, 950000, VERDICT_UNCHANGED},
		{1e6, 949999, VERDICT_FASTER},  {200, 300, VERDICT_UNCHANGED},
		{200, 301, VERDICT_SLOWER},     {200, 100, VERDICT_UNCHANGED},
		{200, 99, VERDICT_FASTER},      {0, 0, VERDICT_UNCHANGED},
		{0, 100, VERDICT_UNCHANGED},    {0, 101, VERDICT_SLOWER},
		{100, 0, VERDICT_UNCHANGED},    {1e6, 0, VERDICT_FASTER},
		{0, 9e18, VERDICT_SLOWER},
	};

	for (int paired = 0; paired < 2; paired++) {
		for (size_t i = 0; i < COUNT_OF(cases); i++) {
			struct comparison result =
				among(20, steady(cases[i].before, cases[i].after, 20), paired);

			ck_assert_msg(result.verdict == cases[i].verdict, "case %zu gave %d", i,
				      result.verdict);
			ck_assert(result.base_value == cases[i].before &&
				  result.candidate_value == cases[i].after);
		}
	}
}

START_TEST(identical_runs_show_no_change_at_all)
{
	for (int paired = 0; paired < 2; paired++) {
		struct comparison result = among(1, steady(777, 777, 20), paired);

		ck_assert(result.change == 0 && !signbit(result.change));
		ck_assert(result.low == 0 && result.high == 0 && result.p_value == 1);
	}
}

START_TEST(one_run_a_side_shows_the_change_and_decides_nothing)
{
	for (int paired = 0; paired < 2; paired++) {
		struct comparison result = among(1, steady(1e6, 3e6, 1), paired);

		ck_assert_int_eq(result.verdict, VERDICT_INCONCLUSIVE);
		ck_assert_double_eq_tol(result.change, 2, 1e-9);
		ck_assert(result.low == -INFINITY && result.high == INFINITY && result.p_value == 1);
		ck_assert_uint_eq(result.runs_needed, paired ? 6 : 4);
	}
}

START_TEST(no_runs_and_no_names_are_harmless)
{
	for (int paired = 0; paired < 2; paired++) {
		struct comparison one_sided = steady(1e6, 1e6, 20);

		one_sided.base = NULL;
		one_sided.base_runs = 0;
		ck_assert_int_eq(among(1, one_sided, paired).verdict, VERDICT_INCONCLUSIVE);
		ck_assert_int_eq(among(1, (struct comparison){0}, paired).verdict, VERDICT_INCONCLUSIVE);
		judge(NULL, 0, (struct judging){.paired = paired});
	}
}

START_TEST(too_few_runs_for_the_family_ask_for_just_enough)
{
	static const struct {
		bool paired;
		size_t names, runs, needed;
	} cases[] = {{true, 20, 7, 10}, {false, 20, 4, 6}, {true, 30000, 20, 21}, {false, 10000, 5, 11}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		size_t names = cases[i].names, needed = cases[i].needed;
		bool paired = cases[i].paired;

		ck_assert_uint_eq(among(names, steady(1e6, 2e6, cases[i].runs), paired).runs_needed, needed);
		ck_assert_uint_eq(among(names, steady(1e6, 1e6, needed - 1), paired).runs_needed, needed);
		ck_assert_int_eq(among(names, steady(1e6, 2e6, needed), paired).verdict, VERDICT_SLOWER);
		ck_assert_int_eq(among(names, steady(1e6, 1e6, needed), paired).verdict, VERDICT_UNCHANGED);
	}
}

START_TEST(pairing_removes_drift)
{
	struct comparison drifting = steady(0, 0, 20);

	for (size_t i = 0; i < 20; i++) {
		base[i] = 1e6 * (double)(i + 1);
		candidate[i] = base[i] * 1.1;
	}
	ck_assert_int_eq(among(20, drifting, true).verdict, VERDICT_SLOWER);
	ck_assert_double_eq(among(20, drifting, true).base_value, 10.5e6);
	ck_assert_int_eq(among(20, drifting, false).verdict, VERDICT_INCONCLUSIVE);
}

START_TEST(two_disturbed_pairs_do_not_hide_a_slowdown)
{
	struct comparison disturbed = steady(1e6, 1.1e6, 20);

	base[3] = base[11] = 1e9;
	disturbed = among(20, disturbed, true);
	ck_assert_int_eq(disturbed.verdict, VERDICT_SLOWER);
	ck_assert_double_eq_tol(disturbed.change, 0.1, 1e-9);
}

START_TEST(many_runs_and_sides_of_different_size)
{
	struct comparison noisy = steady(0, 0, MOST_RUNS);

	for (size_t i = 0; i < MOST_RUNS; i++) {
		base[i] = 1e6 + (double)(seeded_random() % 50000);
		candidate[i] = 1.1 * (1e6 + (double)(seeded_random() % 50000));
	}
	for (int paired = 0; paired < 2; paired++) {
		struct comparison result = among(100, noisy, paired);

		ck_assert_int_eq(result.verdict, VERDICT_SLOWER);
		ck_assert(result.low > 0.095 && result.high < 0.105);
	}
	noisy.base_runs = 3;
	ck_assert_int_eq(among(100, noisy, false).verdict, VERDICT_SLOWER);
}

RUN_SUITE("verdict", a_change_must_pass_the_threshold_and_the_floor, identical_runs_show_no_change_at_all,
	  one_run_a_side_shows_the_change_and_decides_nothing, no_runs_and_no_names_are_harmless,
	  too_few_runs_for_the_family_ask_for_just_enough, pairing_removes_drift,
	  two_disturbed_pairs_do_not_hide_a_slowdown, many_runs_and_sides_of_different_size)

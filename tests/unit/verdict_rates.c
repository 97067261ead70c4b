/* How often judge() is right, in seeded simulations of a gate. Prints the rates that docs/ci.md gives.
 */
#include "analysis/questions/compare/significance.h"

#include "suite.h"

#include <math.h>
#include <stdio.h>

enum {
	NAMES = 20,
	RUNS = 20,
	MOST_RUNS = 1000,
	COMPARISONS = 2000
};

struct world {
	bool paired;
	double noise;    /* the deviation of a run's logarithm */
	double spikes;   /* the share of runs that are 50% slower */
	double slowdown; /* of the first name */
};

struct rates {
	double false_alarms; /* comparisons that call any steady name slower or faster */
	double caught;       /* comparisons that call the first name slower */
	double missed;       /* or unchanged */
	double covered;      /* intervals that hold the true change */
};

static double uniform(void)
{
	return ((double)(seeded_random() >> 11) + 0.5) / 0x1p53;
}

static double one_run(struct world world)
{
	double radius = sqrt(-2 * log(uniform())), normal = radius * cos(2 * M_PI * uniform());

	return 1e6 * exp(world.noise * normal) * (uniform() < world.spikes ? 1.5 : 1);
}

static void compare_once(struct comparison *names, struct world world, size_t runs)
{
	static double base[NAMES][MOST_RUNS], candidate[NAMES][MOST_RUNS];

	for (size_t name = 0; name < NAMES; name++) {
		for (size_t run = 0; run < runs; run++) {
			base[name][run] = one_run(world);
			candidate[name][run] = one_run(world) * (name ? 1 : 1 + world.slowdown);
		}
		names[name] = (struct comparison){.base = base[name],
						  .candidate = candidate[name],
						  .base_runs = runs,
						  .candidate_runs = runs};
	}
	judge(names, NAMES, (struct judging){world.paired, 0.05, 100});
}

static struct rates simulate(struct world world)
{
	struct rates rates = {0};

	for (size_t i = 0; i < COMPARISONS; i++) {
		struct comparison names[NAMES];
		bool alarm = false;

		compare_once(names, world, RUNS);
		for (size_t name = 0; name < NAMES; name++) {
			double truth = name ? 0 : world.slowdown;

			alarm |= truth == 0 && (names[name].verdict == VERDICT_SLOWER ||
						names[name].verdict == VERDICT_FASTER);
			rates.covered += names[name].low <= truth && truth <= names[name].high;
		}
		rates.false_alarms += alarm;
		rates.caught += names[0].verdict == VERDICT_SLOWER;
		rates.missed += names[0].verdict == VERDICT_UNCHANGED;
	}
	rates = (struct rates){rates.false_alarms / COMPARISONS, rates.caught / COMPARISONS,
			       rates.missed / COMPARISONS, rates.covered / COMPARISONS / NAMES};
	printf("%-8s noise %2.0f%% spikes %.0f%% slowdown %2.0f%%: false alarms %.2f%%, first name slower %.2f%%, "
	       "unchanged %.2f%%, intervals right %.2f%%\n",
	       world.paired ? "paired" : "unpaired", 100 * world.noise, 100 * world.spikes,
	       100 * world.slowdown, 100 * rates.false_alarms, 100 * rates.caught, 100 * rates.missed,
	       100 * rates.covered);
	fflush(stdout);
	ck_assert_double_eq_tol(rates.covered, 0.953, 0.007);
	return rates;
}

START_TEST(a_quiet_machine_raises_no_false_alarms_even_with_spikes)
{
	for (int paired = 0; paired < 2; paired++) {
		ck_assert_double_le(simulate((struct world){paired, 0.03, 0, 0}).false_alarms, 0.01);
		ck_assert_double_le(simulate((struct world){paired, 0.03, 0.05, 0}).false_alarms, 0.01);
	}
}

START_TEST(no_noise_raises_false_alarms_above_the_level)
{
	double limit = 0.05 + 2 * sqrt(0.05 * 0.95 / COMPARISONS);

	for (int paired = 0; paired < 2; paired++) {
		ck_assert_double_le(simulate((struct world){paired, 0.1, 0, 0}).false_alarms, limit);
		ck_assert_double_le(simulate((struct world){paired, 0.3, 0, 0}).false_alarms, limit);
	}
}

START_TEST(a_tenth_slower_is_caught_even_with_spikes)
{
	for (int paired = 0; paired < 2; paired++) {
		ck_assert_double_ge(simulate((struct world){paired, 0.03, 0, 0.1}).caught, 0.95);
		ck_assert_double_ge(simulate((struct world){paired, 0.03, 0.05, 0.1}).caught, 0.85);
	}
}

START_TEST(noise_does_not_pass_a_slowdown_as_unchanged)
{
	for (int paired = 0; paired < 2; paired++) {
		ck_assert_double_le(simulate((struct world){paired, 0.1, 0, 0.1}).missed, 0.005);
		ck_assert_double_le(simulate((struct world){paired, 0.3, 0, 0.1}).missed, 0.005);
	}
}

/* The share of inconclusive verdicts that a new comparison, with the runs that they ask for, decides. */
static double decided_as_advised(struct world world)
{
	size_t tries = 200, decided = 0;

	for (size_t i = 0; i < tries; i++) {
		struct comparison names[NAMES];

		do
			compare_once(names, world, RUNS);
		while (names[0].verdict != VERDICT_INCONCLUSIVE);
		compare_once(names, world,
			     names[0].runs_needed < MOST_RUNS ? names[0].runs_needed : MOST_RUNS);
		decided += names[0].verdict != VERDICT_INCONCLUSIVE;
	}
	printf("%-8s noise %2.0f%% slowdown %2.0f%%: the advised runs decide %zu of %zu\n",
	       world.paired ? "paired" : "unpaired", 100 * world.noise, 100 * world.slowdown, decided, tries);
	fflush(stdout);
	return (double)decided / (double)tries;
}

START_TEST(the_advised_runs_mostly_decide)
{
	for (int paired = 0; paired < 2; paired++) {
		ck_assert_double_ge(decided_as_advised((struct world){paired, 0.1, 0, 0}), 0.7);
		ck_assert_double_ge(decided_as_advised((struct world){paired, 0.1, 0, 0.1}), 0.7);
	}
}

RUN_SUITE("verdict rates", a_quiet_machine_raises_no_false_alarms_even_with_spikes,
	  no_noise_raises_false_alarms_above_the_level, a_tenth_slower_is_caught_even_with_spikes,
	  noise_does_not_pass_a_slowdown_as_unchanged, the_advised_runs_mostly_decide)

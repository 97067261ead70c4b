/* What the Check suites share. */
#pragma once

#include "format/args.h"

#include <check.h>
#include <stdlib.h>

/* Ends a suite's file: its main() runs the tests that are listed. */
#define RUN_SUITE(name, ...)                                    \
	int main(void)                                          \
	{                                                       \
		const TTest *tests[] = {__VA_ARGS__};           \
		return run_suite(name, tests, COUNT_OF(tests)); \
	}

static inline int run_suite(const char *name, const TTest *const *tests, size_t count)
{
	Suite *suite = suite_create(name);
	TCase *all = tcase_create(name);
	SRunner *runner = srunner_create(suite);
	int failed;

	tcase_set_timeout(all, 120);
	for (size_t i = 0; i < count; i++)
		tcase_add_test(all, tests[i]);
	suite_add_tcase(suite, all);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The same numbers in every run. */
static inline uint64_t seeded_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state ^ state >> 32;
}

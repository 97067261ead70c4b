/* A gate's results as JUnit XML, which CI systems show as tests. */
#pragma once

#include <stdio.h>

enum junit_outcome {
	JUNIT_PASSED,
	JUNIT_FAILED,
	JUNIT_ERROR,
	JUNIT_SKIPPED,
	JUNIT_OUTCOMES
};

struct junit_case {
	enum junit_outcome outcome;
	char *name;
	char *message;
};

/* Begin with {.name = "..."}. */
struct junit_suite {
	const char *name;
	struct junit_case *cases;
	size_t case_count;
};

/* Copies both texts, which may hold any bytes. */
void junit_add(struct junit_suite *suite, enum junit_outcome outcome, const char *name, const char *message);
/* Writes the whole document, and frees the cases. */
void junit_print(struct junit_suite *suite, FILE *out);

/* What `compare` and `diff` share: their options, reading a side, and giving the answer. */
#pragma once

#include "analysis/cli/command.h"
#include "analysis/questions/compare/changes.h"

/* clang-format off */
#define COMPARING_OPTIONS \
	{"metric", 0, "LIST", "any of median, total, self, p99 and memory; median by default"}, \
	{"skip", 0, "N", "leave out each process's first N ranges of each name"}, \
	{"threshold", 0, "PERCENT", "the least change that counts; 5% by default"}, \
	{"floor", 0, "TIME", "the same, as a time; 100ns by default"}, \
	{"strict", 0, NULL, "exit with 3 if a name is inconclusive"}, \
	ACCEPT_OPTION, \
	{"format", 0, "text|json|md|junit", "text by default"}
/* clang-format on */

/* Free `changes` whatever the result. */
int comparing_begin(struct changes *changes, struct invocation *invocation);
/* Adds the runs under `path`. Returns NULL, or why they are unusable, which the caller frees. */
char *comparing_read(struct measurements *measurements, enum side side, const char *path,
		     const struct invocation *invocation);
/* Judges, writes the answer, and gives the exit status. */
int comparing_finish(struct changes *changes, struct invocation *invocation);

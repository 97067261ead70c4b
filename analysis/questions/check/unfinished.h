/*
 * Statistics leave open and cut ranges out. But each lasted at least as long as it was seen, and that may be
 * enough to break a budget.
 */
#pragma once

#include "analysis/model/summary.h"
#include "analysis/questions/check/rule.h"

/* All the ranges of a row that a rule names. */
struct seen_ranges {
	struct tally tally;
	uint64_t open;
	uint64_t cut;
};

/* Fills `rows` with seen_ranges, unless the summary shows that no such range is unfinished. Free it whatever
 * the result. */
int unfinished_gather(struct rows *rows, struct libtrace_reader *reader, const struct summary *summary,
		      const struct rules *rules);
void unfinished_free(struct rows *rows);

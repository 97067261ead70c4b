/*
 * Which ranges are explained. A recursive range counts once, as its outermost. But a push that leaked
 * encloses all that follows, so a range that never finishes hides nothing. Nor do ranges that take turns.
 */
#pragma once

#include "analysis/model/nesting.h"
#include "analysis/questions/explain/tail.h"

/* A pushed range of the name that is open or cut. */
struct unfinished_range {
	int64_t dur_ns;
	bool has_successor; /* another of the name began inside it */
};

/* One for each worker. The user frees the ancestry. */
struct wanted {
	const struct tail *tail;
	const struct dictionary *unfinished; /* from tail_survey() */
	struct ancestry ancestry;
	struct unfinished_range *around; /* the latest range that was wanted, or NULL */
	bool is_inside_finished;         /* likewise */
};

bool is_wanted(struct wanted *wanted, const struct libtrace_event *range);

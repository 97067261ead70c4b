/*
 * Totals in which a recursive range counts once.
 *
 * A range comes after those within it, and adds only what they have not added to its total already: its own
 * length, less what that total has grown by since it began. So an outer range that is open, cut, filtered out
 * or lost needs no special care. It never comes, and the inner ones stand.
 */
#pragma once

#include "analysis/model/operators.h"
#include "analysis/model/usage.h"
#include "analysis/util/dictionary.h"

struct spent {
	uint64_t ns;
	struct usage usage;
};

/* Part of a row. Zeroed, it is empty. */
struct total {
	struct spent nested;
	uint64_t async_ns; /* of these, only a backend's events can lie within each other */
	struct {
		uint64_t inference;
		uint64_t lane;
		int64_t start_ns;
		int64_t end_ns;
	} outer_operator;
	struct total *merged; /* in a share: the same total in the whole */
};

static inline uint64_t total_ns(const struct total *total)
{
	return total->nested.ns + total->async_ns;
}

/* One for each share. */
struct totals {
	/* The total that an enclosing range will go to if it is counted, or NULL. It is asked once or so. */
	struct total *(*total_of)(const struct libtrace_event *range, void *context);
	void *context;
	bool any_order; /* the share may lack some of a thread's chunks */

	const struct libtrace_process *process;
	uint32_t thread;
	int64_t chunk_ns;
	struct enclosing *enclosing; /* the ranges around the latest one, outermost first */
	size_t depth;
	size_t room;
	struct dictionary long_ranges; /* what is known of those that outlast a chunk */
	struct operators operators;    /* a backend's events, which are nested by their times */
	bool needs_order;              /* it cannot go on in any order */
};

#define TOTALS(of, its_context, in_any_order) \
	((struct totals){.total_of = (of), .context = (its_context), .any_order = (in_any_order)})

/* Counts a range, and returns the nanoseconds by which that made `total` grow for now. */
uint64_t totals_add(struct totals *totals, struct total *total, const struct libtrace_event *range);
void totals_free(struct totals *totals);

/* Merge each of a share's totals into the whole's, and then its `struct totals`. */
void total_merge(struct total *into, struct total *from);
void totals_merge(struct totals *into, struct totals *from);
/* After the last merge: a backend's events wait for it, and with `any_order` so do ranges that outlast a
 * chunk. */
void totals_finish(struct totals *totals);

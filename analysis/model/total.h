/*
 * Totals in which a recursive range counts once.
 *
 * A range comes after those within it, and adds only what they have not added to its total already: its own
 * length, less what that total has grown by since it began. So an outer range that is open, cut, filtered out
 * or lost needs no special care. It never comes, and the inner ones stand. Ranges of one
 * total that overlap on a thread count their common time once too.
 *
 * Ranges must be the reader's own, not copies: those around one lie before it, in the decoder's array.
 */
#pragma once

#include "analysis/model/operators.h"
#include "analysis/model/usage.h"
#include "analysis/util/dictionary.h"
#include "common/basics.h"

#include <sys/param.h>

enum {
	SHALLOW_DEPTH = 8
};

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

struct enclosing {
	int64_t ts_ns;
	struct total *total;
	struct spent before; /* its total, when nothing within it had been added */
};

/* One thread's part of one chunk. */
struct section {
	const struct libtrace_process *process;
	int64_t chunk_ns;
	uint32_t thread;
};

/* One for each share. */
struct totals {
	/* The total that an enclosing range will go to if it is counted, or NULL. It is asked once or so. */
	struct total *(*total_of)(const struct libtrace_event *range, void *context);
	void *context;
	bool any_order; /* the share may lack some of a thread's chunks */

	struct section section;
	struct enclosing *enclosing; /* the ranges around the latest one, outermost first */
	size_t depth;
	size_t room;
	struct dictionary long_ranges; /* what is known of those that outlast a chunk */
	bool needs_order;              /* it cannot go on in any order */

	/* A backend's events, which are nested by their times. */
	struct operators operators;
	struct section operators_section;
	bool is_first_inference; /* of that section */
	struct split_operator *split;
	size_t split_count;
};

#define TOTALS(of, its_context, in_any_order) \
	((struct totals){.total_of = (of), .context = (its_context), .any_order = (in_any_order)})

static inline bool is_in_section(const struct section *section, const struct libtrace_event *event)
{
	return event->chunk_ns == section->chunk_ns && event->thread == section->thread &&
	       event->process == section->process;
}

static inline bool totals_have(const struct totals *totals, size_t depth, const struct libtrace_event *range)
{
	return depth < totals->depth && totals->enclosing[depth].ts_ns == range->ts_ns;
}

uint64_t totals_add_any(struct totals *totals, struct total *total, const struct libtrace_event *range);

/*
 * Counts a range, and returns the nanoseconds by which that made `total` grow for now. Most have only a time
 * to add, and all that lies within them is at hand.
 */
static ALWAYS_INLINE uint64_t totals_add(struct totals *totals, struct total *total,
					 const struct libtrace_event *range)
{
	uint64_t ns = (uint64_t)range->dur_ns;
	size_t depth = range->depth;

	if (range->flags | range->encoded_sizes[1] || range->ts_ns <= range->chunk_ns)
		return totals_add_any(totals, total, range);
	/* With nothing around it or the one before, it does not matter whose thread it is. */
	if (depth | totals->depth) {
		if (!is_in_section(&totals->section, range))
			return totals_add_any(totals, total, range);
		if (!totals_have(totals, depth, range)) {
			if (range->self_ns < range->dur_ns ||
			    (depth && !totals_have(totals, depth - 1, range->parent)))
				return totals_add_any(totals, total, range);
		} else if (totals->enclosing[depth].total == total) {
			ns -= MIN(ns, total->nested.ns - totals->enclosing[depth].before.ns);
		}
		totals->depth = depth;
	}
	total->nested.ns += ns;
	return ns;
}

/*
 * A quicker way, where a label's memo stands for its total, and the range has no flags or end arguments.
 * Those around it need not be followed if none can be of its total. False, having done nothing, if one may
 * be.
 */
static ALWAYS_INLINE bool totals_try_add_unrepeated(struct totals *totals, struct total *total,
						    const struct libtrace_event *range)
{
	if (range->depth > SHALLOW_DEPTH || range->ts_ns <= range->chunk_ns ||
	    (totals->depth && (totals->depth > range->depth || !is_in_section(&totals->section, range))))
		return false;
	for (const struct libtrace_event *outer = range - range->depth; outer < range; outer++)
		if (!outer->label->memo || outer->label->memo == range->label->memo)
			return false;
	total->nested.ns += (uint64_t)range->dur_ns;
	return true;
}

void totals_free(struct totals *totals);

/* Merge each of a share's totals into the whole's, and then its `struct totals`. */
void total_merge(struct total *into, struct total *from);
void totals_merge(struct totals *into, struct totals *from);
/* After the last merge: a backend's events wait for it, and with `any_order` so do ranges that outlast a
 * chunk. */
void totals_finish(struct totals *totals);

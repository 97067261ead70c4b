/* Statistics by name for a whole capture, in bounded memory. */
#pragma once

#include "analysis/model/events.h"
#include "analysis/model/inferences.h"
#include "analysis/model/mismatches.h"
#include "analysis/model/total.h"
#include "common/categories.h"

enum {
	SUMMARY_OPEN_LISTED = 10000
};

/* All events of one category, domain and name. Its scope is their type; its detail is one of a counter's
 * keys. */
struct tally {
	struct row_key row;
	bool feeds_graphs;
	uint64_t count; /* of marks and counter values */
	uint64_t async_count;
	uint64_t apart_count; /* those of them that are no task's, and so have no self time */
	uint64_t self_ns;
	double min;
	double sum;
	double max;
	struct histogram durations; /* of finished ranges */
	struct total total;
};

/* What a report says of a range, in every format and view, and what it can be sorted by. */
/* clang-format off */
/*	  constant  title    key         type      value */
#define METRIC_TABLE(X) \
	X(COUNT,    "count", "count",    count,    tally->durations.count + tally->count) \
	X(TOTAL,    "total", "total_ns", duration, total_ns(&tally->total)) \
	X(SELF,     "self",  "self_ns",  duration, tally->self_ns) \
	X(MIN,      "min",   "min_ns",   duration, tally->durations.min) \
	X(P50,      "p50",   "p50_ns",   duration, histogram_percentile(&tally->durations, 50)) \
	X(P90,      "p90",   "p90_ns",   duration, histogram_percentile(&tally->durations, 90)) \
	X(P99,      "p99",   "p99_ns",   duration, histogram_percentile(&tally->durations, 99)) \
	X(MAX,      "max",   "max_ns",   duration, tally->durations.max)

enum metric {
#define X(constant, title, key, type, value) METRIC_##constant,
	METRIC_TABLE(X)
#undef X
	METRIC_NONE /* as an order: by name */
};
/* clang-format on */

#define METRIC_AS_CHOICE(constant, title, key, type, value) title "|"
#define SORT_CHOICES METRIC_TABLE(METRIC_AS_CHOICE) "name"

uint64_t metric_of(const struct tally *tally, enum metric metric);

static ALWAYS_INLINE void tally_add_range(struct tally *tally, struct totals *totals,
					  const struct libtrace_event *range)
{
	tally->async_count += range->flags & LIBTRACE_ASYNC;
	tally->apart_count += range_is_apart(range);
	tally->self_ns += (uint64_t)range_self_ns(range);
	histogram_add_equal(&tally->durations, range->dur_ns, range_calls(range));
	totals_add(totals, &tally->total, range);
}

void tally_merge(struct tally *into, struct tally *from);

struct tally_list {
	const struct tally **items;
	size_t count;
};

struct open_range {
	const struct libtrace_process *process;
	const char *category;
	char *name;
	char *thread_name;
	uint32_t thread;
	uint32_t tid;
	uint32_t depth;
	bool async;
	int64_t ts_ns;
	int64_t age_ns;
	char *domain;
};

struct summary {
	struct rows tallies;   /* of ranges and marks; one that only enclosed others is empty */
	size_t name_count;     /* of those that are not empty */
	struct naming *naming; /* the whole owns it */
	struct rows counter_tallies;
	bool takes_other_counters;
	struct totals totals;
	struct graphs graphs;
	category_set categories; /* of the ranges and marks, the unfinished ones too */
	uint64_t open;
	uint64_t cut;
	uint64_t late; /* counted, though left some time before their recorded end */
	uint64_t took_turns;
	bool has_overlaps; /* a range ended while a later one stayed open */
	struct histogram stalls;
	struct open_range *open_ranges; /* by process and thread, outermost first */
	size_t open_listed;
	struct mismatches mismatches;

	struct libtrace_losses losses;
	struct tally_list ranges;
	struct tally_list marks;
	struct tally_list counters;
};

/* Ranges are listed by `order`, greatest first. Free the summary whatever the result. */
int summary_gather(struct summary *summary, struct libtrace_reader *reader, enum metric order);
/* The same with `mismatches`, for which it may have to read symbols. */
int summary_gather_with_mismatches(struct summary *summary, struct libtrace_reader *reader,
				   enum metric order);
/* The tally that counted this range or mark; NULL if none did. */
const struct tally *summary_find(const struct summary *summary, const struct libtrace_event *event);
void summary_free(struct summary *summary);

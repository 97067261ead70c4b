#include "analysis/model/summary.h"

#include "analysis/model/events.h"
#include "analysis/model/names.h"
#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"
#include "common/basics.h"
#include "format/file.h"

#include <math.h>

uint64_t metric_of(const struct tally *tally, enum metric metric)
{
#define X(constant, title, key, type, value) metric == METRIC_##constant ? (uint64_t)(value):
	return METRIC_TABLE(X) 0;
#undef X
}

const struct tally *summary_find(const struct summary *summary, const struct libtrace_event *event)
{
	const struct tally *tally =
		rows_find(&summary->tallies, key_of_label(event->label, event->type))
			?: rows_find(&summary->tallies, (struct row_key){event->label->category, OTHER_NAMES,
									 NULL, event->type, NULL, false});

	return tally && metric_of(tally, METRIC_COUNT) ? tally : NULL;
}

/* NULL if there are too many names. */
static struct tally *tally_for(struct summary *summary, struct row_key key)
{
	struct tally *tally =
		(rows_are_chosen(&summary->tallies) ? rows_get_or_other : rows_get)(&summary->tallies, key);

	if (tally)
		tally->feeds_graphs = graphs_need(tally->row.category, tally->row.name);
	return tally;
}

static struct tally *tally_of(struct summary *summary, const struct libtrace_event *event)
{
	struct libtrace_label *label = event->label;

	return label->memo ?: (label->memo = tally_for(summary, key_of_label(label, event->type)));
}

static struct total *total_of(const struct libtrace_event *range, void *summary)
{
	struct tally *tally = tally_of(summary, range);

	return tally ? &tally->total : NULL;
}

/* Call it before adding to a tally, which is NULL if there was no room for it. */
static bool try_count_name(struct summary *summary, const struct tally *tally)
{
	if (tally && (tally->count || tally->durations.count))
		return true;
	return rows_are_chosen(&summary->tallies) || (tally && ++summary->name_count <= NAMES_MAX);
}

/* NULL if there are too many. The process's own counters always have their rows. */
static struct tally *counter_for(struct summary *summary, struct row_key key)
{
	if (!strncmp(key.category, "process_", strlen("process_")) &&
	    summary->counter_tallies.all.count < (size_t)2 * NAMES_MAX && summary->takes_other_counters)
		return rows_force(&summary->counter_tallies, key);
	return (summary->takes_other_counters ? rows_get_or_other : rows_get)(&summary->counter_tallies, key);
}

static void add_values(struct tally *tally, uint64_t count, double min, double sum, double max)
{
	tally->min = tally->count ? fmin(tally->min, min) : min;
	tally->max = tally->count ? fmax(tally->max, max) : max;
	tally->sum += sum;
	tally->count += count;
}

void tally_merge(struct tally *into, struct tally *from)
{
	if (from->count)
		add_values(into, from->count, from->min, from->sum, from->max);
	histogram_merge(&into->durations, &from->durations);
	total_merge(&into->total, &from->total);
	into->async_count += from->async_count;
	into->apart_count += from->apart_count;
	into->self_ns += from->self_ns;
}

static int add_counter(struct summary *summary, const struct libtrace_event *event)
{
	struct row_key key = key_of_label(event->label, event->type);
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		struct tally *tally;
		double value;

		if (!is_counter_value(&arg, &value) || !isfinite(value))
			continue;
		key.detail = arg.key;
		tally = counter_for(summary, key);
		if (!tally)
			return PASS_TOO_MANY_COUNTERS;
		add_values(tally, 1, value, value, value);
	}
	return 0;
}

static void add_unfinished(struct summary *summary, const struct libtrace_event *range)
{
	if (range->flags & LIBTRACE_FORWARDED)
		return;
	summary->categories |= category_named(range->label->category);
	if (is_inference(range))
		graphs_add(&summary->graphs, range);
	if (!(range->flags & LIBTRACE_OPEN)) {
		summary->cut++;
		return;
	}
	summary->open++;
	mismatches_add(&summary->mismatches, range);
	if (summary->open_listed < SUMMARY_OPEN_LISTED)
		*APPEND(summary->open_ranges, summary->open_listed) =
			(struct open_range){range->process,
					    range->label->category,
					    text_copy(range->label->name),
					    text_copy(range->thread_name),
					    range->thread,
					    range->tid,
					    range->depth,
					    range->flags & LIBTRACE_ASYNC,
					    range->ts_ns,
					    range->dur_ns,
					    text_copy(label_domain(range->label))};
}

static int add_range(struct summary *summary, struct tally *tally, const struct libtrace_event *range)
{
	tally_add_range(tally, &summary->totals, range);
	summary->late += ended_late(range);
	summary->took_turns += range_took_turns(range);
	summary->has_overlaps |= range->flags & LIBTRACE_CROSSING;
	/* OTHER_NAMES holds both kinds. */
	if (tally->feeds_graphs && graphs_need(range->label->category, range->label->name))
		graphs_add(&summary->graphs, range);
	return summary->totals.needs_order ? PASS_TOO_MANY_ROWS : 0;
}

static NOINLINE int add_any_event(const struct libtrace_event *event, struct summary *summary)
{
	struct tally *tally;

	if (event->type == LIBTRACE_COUNTER)
		return add_counter(summary, event);
	if (event->type == LIBTRACE_STALL) {
		histogram_add(&summary->stalls, event->dur_ns);
		return 0;
	}
	if (event->type == LIBTRACE_UNMATCHED) {
		mismatches_add(&summary->mismatches, event);
		return 0;
	}
	if (event->flags & RANGE_UNCOUNTED) {
		add_unfinished(summary, event);
		return 0;
	}
	tally = tally_of(summary, event);
	if (!try_count_name(summary, tally))
		return PASS_TOO_MANY_NAMES;
	if (event->type == LIBTRACE_RANGE)
		return add_range(summary, tally, event);
	tally->count++;
	return 0;
}

/* Nearly every event is a plain range whose row has others. */
static int add_event(const struct libtrace_event *event, void *context)
{
	struct summary *summary = context;
	struct tally *tally = event->label->memo;

	if (event->type != LIBTRACE_RANGE || event->flags || event->encoded_sizes[1] || !tally ||
	    !tally->durations.count || tally->feeds_graphs)
		return add_any_event(event, summary);
	if (!totals_try_add_unrepeated(&summary->totals, &tally->total, event))
		totals_add(&summary->totals, &tally->total, event);
	tally->self_ns += (uint64_t)event->self_ns;
	histogram_add(&tally->durations, event->dur_ns);
	return 0;
}

static void begin(void *share, const struct pass *pass)
{
	struct summary *summary = share;

	summary->tallies = ROWS_OF(struct tally, NAMES_MAX + OPEN_RANGES_MAX);
	rows_follow_naming(&summary->tallies, pass);
	summary->counter_tallies = ROWS_OF(struct tally, NAMES_MAX);
	summary->counter_tallies.fold_digits = pass->fold_counters;
	summary->takes_other_counters = pass->order == PASS_IN_ORDER && pass->fold_counters;
	summary->totals = TOTALS(total_of, summary, pass->order == PASS_ANY_ORDER);
	summary->graphs = GRAPHS_EMPTY;
	summary->graphs.totals.any_order = summary->totals.any_order;
	summary->mismatches.reader = (struct libtrace_reader *)pass->context;
}

static int merge_tallies(struct summary *into, struct summary *from)
{
	for (size_t i = 0; i < from->tallies.all.count; i++) {
		struct tally *part = from->tallies.all.values[i];
		struct tally *tally = tally_for(into, part->row);

		if (!tally || (metric_of(part, METRIC_COUNT) && !try_count_name(into, tally)))
			return PASS_TOO_MANY_NAMES;
		tally_merge(tally, part);
	}
	for (size_t i = 0; i < from->counter_tallies.all.count; i++) {
		struct tally *part = from->counter_tallies.all.values[i];
		struct tally *tally = counter_for(into, part->row);

		if (!tally)
			return PASS_TOO_MANY_COUNTERS;
		tally_merge(tally, part);
	}
	into->tallies.overflowed |= from->tallies.overflowed;
	return 0;
}

static int merge(void *whole, void *share)
{
	struct summary *into = whole;
	struct summary *from = share;
	int result = merge_tallies(into, from);

	if (result)
		return result;
	totals_merge(&into->totals, &from->totals);
	graphs_merge(&into->graphs, &from->graphs);
	for (size_t i = 0; i < from->open_listed; i++)
		*APPEND(into->open_ranges, into->open_listed) = from->open_ranges[i];
	from->open_listed = 0;
	mismatches_merge(&into->mismatches, &from->mismatches);
	histogram_merge(&into->stalls, &from->stalls);
	into->categories |= from->categories;
	into->open += from->open;
	into->cut += from->cut;
	into->late += from->late;
	into->took_turns += from->took_turns;
	into->has_overlaps |= from->has_overlaps;
	return into->open > SUMMARY_OPEN_LISTED || graphs_are_full(&into->graphs) || into->totals.needs_order
		       ? PASS_TOO_MANY_ROWS
		       : 0;
}

static void release(void *share)
{
	summary_free(share);
}

static int compare_open_ranges(const void *left, const void *right)
{
	return THREAD_ORDER((const struct open_range *)left, (const struct open_range *)right);
}

static int compare_tallies(const void *left, const void *right, void *order)
{
	const struct tally *a = *(const struct tally *const *)left;
	const struct tally *b = *(const struct tally *const *)right;
	uint64_t a_value = metric_of(a, *(enum metric *)order);
	uint64_t b_value = metric_of(b, *(enum metric *)order);

	return ORDER(b_value, a_value) ?: row_key_order(&a->row, &b->row);
}

static struct tally_list list_of(const struct rows *rows, enum libtrace_type type, enum metric order)
{
	struct tally_list list = {allocate(rows->all.count, sizeof(struct tally *)), 0};

	for (size_t i = 0; i < rows->all.count; i++) {
		const struct tally *tally = rows->all.values[i];

		if (tally->row.scope == type && metric_of(tally, METRIC_COUNT))
			list.items[list.count++] = tally;
	}
	qsort_r(list.items, list.count, sizeof(struct tally *), compare_tallies, &order);
	return list;
}

static category_set categories_in(const struct tally_list *list)
{
	category_set categories = 0;

	for (size_t i = 0; i < list->count; i++)
		categories |= category_named(list->items[i]->row.category);
	return categories;
}

static int gather(struct summary *summary, struct libtrace_reader *reader, enum metric order,
		  bool with_mismatches)
{
	const struct pass pass = {.types = LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER |
					   LIBTRACE_STALL | (with_mismatches ? LIBTRACE_UNMATCHED : 0),
				  .context = with_mismatches ? reader : NULL,
				  .naming = allocate(1, sizeof(struct naming)),
				  .visit = add_event,
				  .share = {sizeof(*summary), begin, merge, release}};
	int result = pass_gather(reader, pass, summary);

	summary->naming = pass.naming;
	if (result || (summary->has_overlaps && mismatches_retrace(&summary->mismatches)))
		return -1;
	totals_finish(&summary->totals);
	graphs_finish(&summary->graphs);
	SORT(summary->open_ranges, summary->open_listed, compare_open_ranges);
	summary->losses = libtrace_losses(reader);
	summary->ranges = list_of(&summary->tallies, LIBTRACE_RANGE, order);
	summary->marks =
		list_of(&summary->tallies, LIBTRACE_MARK, order == METRIC_NONE ? order : METRIC_COUNT);
	summary->categories |= categories_in(&summary->ranges) | categories_in(&summary->marks);
	summary->counters = list_of(&summary->counter_tallies, LIBTRACE_COUNTER, METRIC_NONE);
	return 0;
}

int summary_gather(struct summary *summary, struct libtrace_reader *reader, enum metric order)
{
	return gather(summary, reader, order, false);
}

int summary_gather_with_mismatches(struct summary *summary, struct libtrace_reader *reader, enum metric order)
{
	return gather(summary, reader, order, true);
}

void summary_free(struct summary *summary)
{
	mismatches_free(&summary->mismatches);
	for (size_t i = 0; i < summary->tallies.all.count; i++)
		histogram_free(&((struct tally *)summary->tallies.all.values[i])->durations);
	for (size_t i = 0; i < summary->open_listed; i++) {
		free(summary->open_ranges[i].name);
		free(summary->open_ranges[i].domain);
		free(summary->open_ranges[i].thread_name);
	}
	free(summary->open_ranges);
	free(summary->ranges.items);
	free(summary->marks.items);
	free(summary->counters.items);
	histogram_free(&summary->stalls);
	graphs_free(&summary->graphs);
	totals_free(&summary->totals);
	dictionary_free(&summary->counter_tallies.all);
	dictionary_free(&summary->tallies.all);
	naming_free(summary->naming);
}

#include "analysis/model/summary.h"

#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"
#include "common/basics.h"

#include <math.h>

uint64_t metric_of(const struct tally *tally, enum metric metric)
{
#define X(constant, title, key, type, value) metric == METRIC_##constant ? (uint64_t)(value):
	return METRIC_TABLE(X) 0;
#undef X
}

const struct tally *summary_find(const struct summary *summary, const struct libtrace_event *event)
{
	return rows_find(&summary->tallies, key_of_label(event->label, event->type))
		       ?: rows_find(&summary->tallies,
				    (struct row_key){event->label->category, OTHER_NAMES, NULL, event->type});
}

/* NULL if there are too many names. */
static struct tally *tally_for(struct summary *summary, struct row_key key)
{
	struct tally *tally =
		(summary->takes_other_names ? rows_get_or_other : rows_get)(&summary->tallies, key);

	if (tally)
		tally->feeds_graphs = graphs_need(tally->row.category, tally->row.name);
	return tally;
}

static void add_values(struct tally *tally, uint64_t count, double min, double sum, double max)
{
	tally->min = tally->count ? fmin(tally->min, min) : min;
	tally->max = tally->count ? fmax(tally->max, max) : max;
	tally->sum += sum;
	tally->count += count;
}

static NOINLINE int add_counter(struct summary *summary, const struct libtrace_event *event)
{
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		struct tally *tally;
		double value;

		if (!is_counter_value(&arg, &value) || !isfinite(value))
			continue;
		tally = tally_for(summary, (struct row_key){event->label->category, event->label->name,
							    arg.key, event->type});
		if (!tally)
			return PASS_TOO_MANY_NAMES;
		add_values(tally, 1, value, value, value);
	}
	return 0;
}

static void add_unfinished(struct summary *summary, const struct libtrace_event *range)
{
	if (range->flags & LIBTRACE_FORWARDED)
		return;
	if (is_inference(range))
		graphs_add(&summary->graphs, range);
	if (!(range->flags & LIBTRACE_OPEN)) {
		summary->cut++;
		return;
	}
	summary->open++;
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
					    range->dur_ns};
}

static int add_event(const struct libtrace_event *event, void *context)
{
	struct summary *summary = context;
	struct tally *tally = event->label->memo;

	if (event->type == LIBTRACE_COUNTER)
		return add_counter(summary, event);
	if (event->type == LIBTRACE_STALL) {
		histogram_add(&summary->stalls, event->dur_ns);
		return 0;
	}
	if (event->flags & RANGE_UNCOUNTED) {
		add_unfinished(summary, event);
		return 0;
	}
	if (!tally &&
	    !(tally = event->label->memo = tally_for(summary, key_of_label(event->label, event->type))))
		return PASS_TOO_MANY_NAMES;
	if (event->type == LIBTRACE_MARK) {
		tally->count++;
		return 0;
	}
	histogram_add(&tally->durations, event->dur_ns);
	tally->self_ns += (uint64_t)event->self_ns;
	if (event->encoded_sizes[1])
		usage_add(&tally->usage, event);
	if (tally->feeds_graphs)
		graphs_add(&summary->graphs, event);
	return 0;
}

static void begin(void *share, const struct pass *pass)
{
	struct summary *summary = share;

	summary->tallies = ROWS_OF(struct tally, NAMES_MAX);
	summary->tallies.fold_digits = pass->fold_digits;
	summary->takes_other_names = pass->order == PASS_IN_ORDER && pass->fold_digits;
	summary->graphs = GRAPHS_EMPTY;
}

static int merge(void *whole, void *share)
{
	struct summary *into = whole;
	struct summary *from = share;

	for (size_t i = 0; i < from->tallies.all.count; i++) {
		const struct tally *part = from->tallies.all.values[i];
		struct tally *tally = tally_for(into, part->row);

		if (!tally)
			return PASS_TOO_MANY_NAMES;
		if (part->count)
			add_values(tally, part->count, part->min, part->sum, part->max);
		histogram_merge(&tally->durations, &part->durations);
		tally->self_ns += part->self_ns;
		usage_merge(&tally->usage, &part->usage);
	}
	graphs_merge(&into->graphs, &from->graphs);
	for (size_t i = 0; i < from->open_listed; i++)
		*APPEND(into->open_ranges, into->open_listed) = from->open_ranges[i];
	from->open_listed = 0;
	histogram_merge(&into->stalls, &from->stalls);
	into->open += from->open;
	into->cut += from->cut;
	return into->open > SUMMARY_OPEN_LISTED || graphs_are_full(&into->graphs) ? PASS_TOO_MANY_ROWS : 0;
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

static struct tally_list list_of(const struct summary *summary, enum libtrace_type type, enum metric order)
{
	struct tally_list list = {allocate(summary->tallies.all.count, sizeof(struct tally *)), 0};

	for (size_t i = 0; i < summary->tallies.all.count; i++)
		if (((const struct tally *)summary->tallies.all.values[i])->row.scope == type)
			list.items[list.count++] = summary->tallies.all.values[i];
	qsort_r(list.items, list.count, sizeof(struct tally *), compare_tallies, &order);
	return list;
}

int summary_gather(struct summary *summary, struct libtrace_reader *reader, enum metric order)
{
	const struct pass pass = {.types = LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER | LIBTRACE_STALL,
				  .visit = add_event,
				  .share = {sizeof(*summary), begin, merge, release}};

	if (pass_gather(reader, pass, summary))
		return -1;
	graphs_finish(&summary->graphs);
	SORT(summary->open_ranges, summary->open_listed, compare_open_ranges);
	summary->losses = libtrace_losses(reader);
	summary->ranges = list_of(summary, LIBTRACE_RANGE, order);
	summary->marks = list_of(summary, LIBTRACE_MARK, order == METRIC_NONE ? order : METRIC_COUNT);
	summary->counters = list_of(summary, LIBTRACE_COUNTER, METRIC_NONE);
	return 0;
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->tallies.all.count; i++)
		histogram_free(&((struct tally *)summary->tallies.all.values[i])->durations);
	for (size_t i = 0; i < summary->open_listed; i++) {
		free(summary->open_ranges[i].name);
		free(summary->open_ranges[i].thread_name);
	}
	free(summary->open_ranges);
	free(summary->ranges.items);
	free(summary->marks.items);
	free(summary->counters.items);
	histogram_free(&summary->stalls);
	graphs_free(&summary->graphs);
	dictionary_free(&summary->tallies.all);
}

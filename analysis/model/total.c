#include "analysis/model/total.h"

#include "analysis/model/events.h"
#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"
#include "common/basics.h"
#include "format/decoder.h"

#include <sys/param.h>

enum {
	LONG_RANGES_MAX = 200000
};

struct enclosing {
	int64_t ts_ns;
	struct total *total;
	struct spent before;                /* its total, when nothing within it had been added */
	const struct libtrace_event *range; /* only while follow() works */
};

struct range_id {
	const struct libtrace_process *process;
	uint64_t thread;
	int64_t ts_ns;
};

struct long_range {
	struct range_id id;
	struct total *total;
	struct spent inside; /* what ranges within it have added to that */
	struct spent whole;  /* zero unless it waits to be added */
};

static void add(struct spent *into, const struct spent *amount)
{
	into->ns += amount->ns;
	usage_merge(&into->usage, &amount->usage);
}

static struct spent less(struct spent amount, const struct spent *part)
{
	amount.ns -= MIN(amount.ns, part->ns);
	usage_subtract(&amount.usage, &part->usage);
	return amount;
}

static struct long_range *long_range_for(struct totals *totals, struct range_id id, struct total *total)
{
	struct long_range *range;

	totals->long_ranges.value_size = sizeof(*range);
	range = dictionary_get(&totals->long_ranges, &id, sizeof(id));
	range->id = id;
	range->total = total;
	totals->needs_order |= totals->any_order && totals->long_ranges.count > LONG_RANGES_MAX;
	return range;
}

/* Other threads add to the same totals, so what lies within each open range is put by. */
static void leave_thread(struct totals *totals)
{
	for (; totals->depth; totals->depth--) {
		const struct enclosing *open = &totals->enclosing[totals->depth - 1];
		struct range_id id = {totals->process, totals->thread, open->ts_ns};
		struct spent inside;

		if (!open->total || open->total->nested.ns == open->before.ns)
			continue;
		inside = less(open->total->nested, &open->before);
		add(&long_range_for(totals, id, open->total)->inside, &inside);
	}
}

static NOINLINE void switch_thread(struct totals *totals, const struct libtrace_event *range)
{
	leave_thread(totals);
	totals->process = range->process;
	totals->thread = range->thread;
	totals->chunk_ns = range->chunk_ns;
}

static void enter(struct totals *totals, struct enclosing *open, const struct libtrace_event *range)
{
	bool may_count = label_of(range)->kept && !(range->flags & LIBTRACE_FORWARDED);

	open->ts_ns = range->ts_ns;
	open->total = may_count ? totals->total_of(range, totals->context) : NULL;
	if (open->total)
		open->before = open->total->nested;
}

/*
 * Brings `enclosing` up to date as far as the event's parent. Returns the place after that one's former
 * place, which is further in if a range has ended inside a later one.
 */
static NOINLINE size_t follow(struct totals *totals, const struct libtrace_event *event)
{
	size_t known = event->depth;
	struct enclosing *open;
	size_t old;

	while (totals->room < event->depth)
		APPEND(totals->enclosing, totals->room);
	open = totals->enclosing;
	for (const struct libtrace_event *range = event->parent;
	     range && (known > totals->depth || open[known - 1].ts_ns != range->ts_ns); range = range->parent)
		open[--known].range = range;
	for (old = known; known < event->depth; known++, old++) {
		while (old < totals->depth && open[old].ts_ns < open[known].range->ts_ns)
			old++;
		if (old < totals->depth && open[old].ts_ns == open[known].range->ts_ns)
			open[known] = open[old];
		else
			enter(totals, &open[known], open[known].range);
	}
	return old;
}

/* Adds what `inside` lacks of a range that began in an earlier chunk, or has it wait. */
static struct spent rest_of_long_range(struct totals *totals, struct total *total, int64_t ts_ns,
				       struct spent whole, const struct spent *inside)
{
	struct range_id id = {totals->process, totals->thread, ts_ns};
	struct long_range *range = totals->any_order ? long_range_for(totals, id, total)
						     : dictionary_find(&totals->long_ranges, &id, sizeof(id));

	if (!totals->any_order)
		return range ? less(less(whole, inside), &range->inside) : less(whole, inside);
	add(&range->inside, inside);
	range->whole = whole;
	return (struct spent){0};
}

/* Ranges that began after this one and are still open move out by one. It does not lie within them. */
static void keep_crossed(struct totals *totals, size_t from, size_t to, const struct total *total,
			 const struct spent *added)
{
	for (; from < totals->depth; from++, to++) {
		totals->enclosing[to] = totals->enclosing[from];
		if (totals->enclosing[to].total == total)
			add(&totals->enclosing[to].before, added);
	}
	totals->depth = to;
}

/* They come lane by lane, and each before those within it. */
static void take_operator(const struct backend_operator *op, uint64_t inference, void *unused)
{
	struct total *total = op->row;
	__typeof__(total->outer_operator) *outer = &total->outer_operator;

	(void)unused;
	if (outer->inference == inference && outer->lane == op->lane && outer->start_ns <= op->start_ns &&
	    op->end_ns <= outer->end_ns)
		total->async_ns -= (uint64_t)(op->end_ns - op->start_ns);
	else
		*outer = (__typeof__(*outer)){inference, op->lane, op->start_ns, op->end_ns};
}

static NOINLINE uint64_t add_async(struct totals *totals, struct total *total,
				   const struct libtrace_event *range)
{
	total->async_ns += (uint64_t)range->dur_ns;
	if (is_backend_event(range)) {
		/* An inference's events may be spread over chunks. */
		totals->needs_order |= totals->any_order;
		totals->operators.take = take_operator;
		operators_add(&totals->operators, range,
			      integer_arg(range, "run") ^ (uint64_t)range->process->index << 40, total);
	}
	return (uint64_t)range->dur_ns;
}

static NOINLINE uint64_t add_nested(struct totals *totals, struct total *total,
				    const struct libtrace_event *range)
{
	struct spent amount = {.ns = (uint64_t)range->dur_ns};
	struct spent inside = {0};
	size_t place;

	if (range->encoded_sizes[1])
		usage_add(&amount.usage, range);
	place = follow(totals, range);
	while (place < totals->depth && totals->enclosing[place].ts_ns < range->ts_ns)
		place++;
	if (place < totals->depth && totals->enclosing[place].ts_ns == range->ts_ns &&
	    totals->enclosing[place++].total == total)
		inside = less(total->nested, &totals->enclosing[place - 1].before);
	if (range->ts_ns <= range->chunk_ns && range->self_ns < range->dur_ns)
		amount = rest_of_long_range(totals, total, range->ts_ns, amount, &inside);
	else
		amount = less(amount, &inside);
	add(&total->nested, &amount);
	if (range->flags & LIBTRACE_CROSSING)
		keep_crossed(totals, place, range->depth, total, &amount);
	else
		totals->depth = range->depth;
	return amount.ns;
}

static bool is_at(const struct totals *totals, size_t depth, const struct libtrace_event *range)
{
	return depth < totals->depth && totals->enclosing[depth].ts_ns == range->ts_ns;
}

/* Most ranges have only a time to add, and all that lies within them is at hand. */
uint64_t totals_add(struct totals *totals, struct total *total, const struct libtrace_event *range)
{
	size_t depth = range->depth;
	uint64_t ns = (uint64_t)range->dur_ns;

	if (range->flags & LIBTRACE_ASYNC)
		return add_async(totals, total, range);
	if (range->chunk_ns != totals->chunk_ns || range->thread != totals->thread ||
	    range->process != totals->process)
		switch_thread(totals, range);
	if (range->flags & LIBTRACE_CROSSING || range->encoded_sizes[1] || range->ts_ns <= range->chunk_ns)
		return add_nested(totals, total, range);
	if (is_at(totals, depth, range)) {
		if (totals->enclosing[depth].total == total)
			ns -= MIN(ns, total->nested.ns - totals->enclosing[depth].before.ns);
	} else if (range->self_ns < range->dur_ns) {
		return add_nested(totals, total, range);
	} else if (depth && !is_at(totals, depth - 1, range->parent)) {
		follow(totals, range);
	}
	totals->depth = depth;
	total->nested.ns += ns;
	return ns;
}

void totals_free(struct totals *totals)
{
	free(totals->enclosing);
	free(totals->operators.waiting);
	dictionary_free(&totals->long_ranges);
}

void total_merge(struct total *into, struct total *from)
{
	add(&into->nested, &from->nested);
	into->async_ns += from->async_ns;
	from->merged = into;
}

void totals_merge(struct totals *into, struct totals *from)
{
	leave_thread(from);
	into->needs_order |= from->needs_order;
	for (size_t i = 0; i < from->long_ranges.count; i++) {
		const struct long_range *part = from->long_ranges.values[i];
		struct long_range *range = long_range_for(into, part->id, part->total->merged);

		add(&range->inside, &part->inside);
		add(&range->whole, &part->whole);
	}
}

static int compare_long_ranges(const void *left, const void *right)
{
	const struct long_range *a = *(struct long_range *const *)left;
	const struct long_range *b = *(struct long_range *const *)right;

	return ORDER((uintptr_t)a->total, (uintptr_t)b->total) ?: THREAD_ORDER(&a->id, &b->id);
}

/* None of those that wait is in another's `inside`, so only the outermost are added. */
void totals_finish(struct totals *totals)
{
	const struct long_range *outer = NULL;

	operators_flush(&totals->operators);
	SORT(totals->long_ranges.values, totals->long_ranges.count, compare_long_ranges);
	for (size_t i = 0; i < totals->long_ranges.count; i++) {
		const struct long_range *range = totals->long_ranges.values[i];
		struct spent rest = less(range->whole, &range->inside);

		if (!range->whole.ns ||
		    (outer && outer->total == range->total && outer->id.process == range->id.process &&
		     outer->id.thread == range->id.thread &&
		     (uint64_t)(range->id.ts_ns - outer->id.ts_ns) + range->whole.ns <= outer->whole.ns))
			continue;
		add(&range->total->nested, &rest);
		outer = range;
	}
}

#include "analysis/model/total.h"

#include "analysis/model/events.h"
#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"
#include "format/decoder.h"

enum {
	LONG_RANGES_MAX = 200000,
	SPLIT_OPERATORS_MAX = 500000
};

/* Of an inference that may have more of them in another section. */
struct split_operator {
	uint64_t inference;
	struct backend_operator op;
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

static struct section section_of(const struct libtrace_event *event)
{
	return (struct section){event->process, event->chunk_ns, event->thread};
}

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
		struct range_id id = {totals->section.process, totals->section.thread, open->ts_ns};
		struct spent inside;

		if (!open->total || open->total->nested.ns == open->before.ns)
			continue;
		inside = less(open->total->nested, &open->before);
		add(&long_range_for(totals, id, open->total)->inside, &inside);
	}
}

static void switch_thread(struct totals *totals, const struct libtrace_event *range)
{
	leave_thread(totals);
	totals->section = section_of(range);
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
 * Fills `enclosing` from `place` to `end` with these ranges, which lie side by side, and keeps what is known
 * of them from `old` on. Returns the place after the last one's former place, which is further in if a range
 * has ended inside a later one.
 */
static size_t take_in(struct totals *totals, size_t place, size_t end, const struct libtrace_event *range,
		      size_t old)
{
	struct enclosing *open;

	while (totals->room < end)
		APPEND(totals->enclosing, totals->room);
	for (open = totals->enclosing; place < end; place++, old++, range++) {
		while (old < totals->depth && open[old].ts_ns < range->ts_ns)
			old++;
		if (old < totals->depth && open[old].ts_ns == range->ts_ns)
			open[place] = open[old];
		else
			enter(totals, &open[place], range);
	}
	return old;
}

/* Brings `enclosing` up to date as far as the event's parent. */
static size_t follow(struct totals *totals, const struct libtrace_event *event)
{
	const struct libtrace_event *outermost = event - event->depth;
	size_t known = MIN(event->depth, totals->depth);

	while (known && !totals_have(totals, known - 1, &outermost[known - 1]))
		known--;
	return take_in(totals, known, event->depth, outermost + known, known);
}

/* Adds what `inside` lacks of a range that began in an earlier chunk, or has it wait. */
static struct spent rest_of_long_range(struct totals *totals, struct total *total, int64_t ts_ns,
				       struct spent whole, const struct spent *inside)
{
	struct range_id id = {totals->section.process, totals->section.thread, ts_ns};
	struct long_range *range = totals->any_order ? long_range_for(totals, id, total)
						     : dictionary_find(&totals->long_ranges, &id, sizeof(id));

	if (!totals->any_order)
		return range ? less(less(whole, inside), &range->inside) : less(whole, inside);
	add(&range->inside, inside);
	range->whole = whole;
	return (struct spent){0};
}

/* So far, all of the later range has been added to its total, as part of the one that it overlaps. */
static void cover_overlap(struct totals *totals, struct enclosing *later, int64_t end_ns,
			  const struct spent *added)
{
	struct range_id id = {totals->section.process, totals->section.thread, later->ts_ns};
	struct long_range *earlier_part = dictionary_find(&totals->long_ranges, &id, sizeof(id));

	totals->needs_order |= totals->any_order;
	add(&later->before, added);
	later->before.ns = later->total->nested.ns - (uint64_t)(end_ns - later->ts_ns);
	if (earlier_part)
		earlier_part->inside.ns = 0;
}

/* Ranges that began after this one and are still open move out by one. Those known lie at `from`. */
static void keep_crossed(struct totals *totals, size_t from, const struct libtrace_event *range,
			 const struct total *total, const struct spent *added)
{
	size_t depth = range->depth + range_count_crossed(range);

	take_in(totals, range->depth, depth, range + 1, from);
	totals->depth = depth;
	for (size_t i = range->depth; i < depth; i++)
		if (totals->enclosing[i].total == total)
			cover_overlap(totals, &totals->enclosing[i], range->ts_ns + range->dur_ns, added);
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

static void keep_split(struct totals *totals, uint64_t inference, struct backend_operator op)
{
	*APPEND(totals->split, totals->split_count) = (struct split_operator){inference, op};
	totals->needs_order |= totals->split_count > SPLIT_OPERATORS_MAX;
}

static void put_operators_by(struct totals *totals)
{
	for (size_t i = 0; i < totals->operators.count; i++)
		keep_split(totals, totals->operators.inference, totals->operators.waiting[i]);
	totals->operators.count = 0;
}

/* A section's first and last inference may go on in another worker's chunk, so they are nested at the end. */
static void add_operator(struct totals *totals, struct total *total, const struct libtrace_event *range)
{
	uint64_t inference = integer_arg(range, "run") ^ (uint64_t)range->process->index << 40;
	bool is_new = !is_in_section(&totals->operators_section, range);

	if (totals->any_order &&
	    (is_new || (totals->is_first_inference && inference != totals->operators.inference))) {
		put_operators_by(totals);
		totals->operators_section = section_of(range);
		totals->is_first_inference = is_new;
	}
	totals->operators.take = take_operator;
	operators_add(&totals->operators, range, inference, total);
}

static uint64_t add_nested(struct totals *totals, struct total *total, const struct libtrace_event *range)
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
	if (range->ts_ns <= range->chunk_ns && (range->self_ns < range->dur_ns || !totals->any_order))
		amount = rest_of_long_range(totals, total, range->ts_ns, amount, &inside);
	else
		amount = less(amount, &inside);
	add(&total->nested, &amount);
	if (range->flags & LIBTRACE_CROSSING)
		keep_crossed(totals, place, range, total, &amount);
	else
		totals->depth = range->depth;
	return amount.ns;
}

uint64_t totals_add_any(struct totals *totals, struct total *total, const struct libtrace_event *range)
{
	if (range->flags & LIBTRACE_ASYNC) {
		total->async_ns += (uint64_t)range->dur_ns;
		if (is_backend_event(range))
			add_operator(totals, total, range);
		return (uint64_t)range->dur_ns;
	}
	if (!is_in_section(&totals->section, range))
		switch_thread(totals, range);
	return add_nested(totals, total, range);
}

void totals_free(struct totals *totals)
{
	free(totals->enclosing);
	free(totals->operators.waiting);
	free(totals->split);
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
	put_operators_by(from);
	into->needs_order |= from->needs_order;
	for (size_t i = 0; i < from->split_count; i++) {
		struct backend_operator op = from->split[i].op;

		op.row = ((struct total *)op.row)->merged;
		keep_split(into, from->split[i].inference, op);
	}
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

static int compare_split(const void *left, const void *right)
{
	return ORDER(((const struct split_operator *)left)->inference,
		     ((const struct split_operator *)right)->inference);
}

static void finish_operators(struct totals *totals)
{
	totals->operators.take = take_operator;
	SORT(totals->split, totals->split_count, compare_split);
	for (size_t i = 0; i < totals->split_count; i++)
		operators_take(&totals->operators, totals->split[i].inference, totals->split[i].op);
	operators_flush(&totals->operators);
}

/* None of those that wait is in another's `inside`, so only the outermost are added. */
void totals_finish(struct totals *totals)
{
	const struct long_range *outer = NULL;

	finish_operators(totals);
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

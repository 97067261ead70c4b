/* Joins the halves of each group, in order of time: a begin with its end, and each step of a flow with the
 * next. */
#include "analysis/import/trace_event/conversion.h"

#include <stdlib.h>

enum {
	BEGUN_MAX = 1 << 16,
	/* Without a limit, ends that match nothing could take quadratic time. */
	BEGUN_SEARCHED = 1024
};

struct pairing {
	struct conversion *conversion;
	struct half *begun; /* the latest last */
	size_t begun_count;
	size_t too_deep;
	struct item cause;
	bool has_cause;
	bool is_cause_used;
	uint64_t link_count;
};

static void add(struct pairing *pairing, struct item item)
{
	sorter_add(&pairing->conversion->items, &item);
}

/* `end` is NULL if there is none. `outer` is what had begun before it, or NULL. */
static void add_range(struct pairing *pairing, struct item range, const struct item *end,
		      const struct half *outer)
{
	int64_t dur_ns = end ? end->end_ns - range.end_ns : INT64_MAX;

	range.is_open |= !end;
	if (end) {
		range.end_ns = end->end_ns;
		range.end_payload = end->end_payload ?: range.end_payload;
		if (process_of_track(end->track) == process_of_track(range.track))
			range.end_thread = end->end_thread;
	}
	if (range.shape == ITEM_SLICE) {
		range.number = end ? end->order : UINT64_MAX;
		range.precedence = PRECEDENCE_OF_SLICE(dur_ns);
		/* It is over before the others of its instant begin. */
		if (!dur_ns && !(outer && outer->start == range.start))
			range.precedence = PRECEDENCE_FIRST;
	}
	add(pairing, range);
}

/* The latest with the end's name, if it has one. Several processes may use one id, so its own comes first. */
static struct half *begin_for(const struct pairing *pairing, const struct half *end)
{
	struct half *elsewhere = NULL;

	for (size_t i = 1; i <= pairing->begun_count && i <= BEGUN_SEARCHED; i++) {
		struct half *begin = &pairing->begun[pairing->begun_count - i];

		if (end->name_hash && end->name_hash != begin->name_hash)
			continue;
		if (process_of_track(begin->item.track) == process_of_track(end->item.track))
			return begin;
		elsewhere = elsewhere ?: begin;
	}
	return elsewhere;
}

static void take_end(struct pairing *pairing, const struct half *end)
{
	struct half *begin = begin_for(pairing, end);
	struct item lone = end->item;

	if (pairing->too_deep) {
		pairing->too_deep--;
		pairing->conversion->skipped[SKIP_TOO_DEEP]++;
	} else if (begin) {
		add_range(pairing, begin->item, &end->item, begin > pairing->begun ? begin - 1 : NULL);
		pairing->begun_count--;
		memmove(begin, begin + 1,
			(size_t)(pairing->begun + pairing->begun_count - begin) * sizeof(*begin));
	} else {
		lone.shape = lone.shape == ITEM_SLICE ? ITEM_LONE_END : ITEM_LONE_STOP;
		add(pairing, lone);
	}
}

static void take_begin(struct pairing *pairing, const struct half *begin)
{
	if (pairing->begun_count < BEGUN_MAX) {
		pairing->begun[pairing->begun_count++] = *begin;
	} else {
		pairing->too_deep++;
		pairing->conversion->skipped[SKIP_TOO_DEEP]++;
	}
}

static void drop_cause(struct pairing *pairing)
{
	pairing->conversion->skipped[SKIP_LONE_FLOW] += pairing->has_cause && !pairing->is_cause_used;
	pairing->has_cause = false;
}

static void take_flow(struct pairing *pairing, const struct half *step)
{
	bool is_linked = step->role != HALF_FLOW_START && pairing->has_cause;
	struct item effect = step->item;

	if (is_linked) {
		effect.number = pairing->cause.number = ++pairing->link_count;
		pairing->is_cause_used = true;
		add(pairing, pairing->cause);
		add(pairing, effect);
	} else if (step->role >= HALF_FLOW_IN) {
		pairing->conversion->skipped[SKIP_LONE_FLOW]++;
	}
	if (step->role != HALF_FLOW_IN)
		drop_cause(pairing);
	if (step->role <= HALF_FLOW_STEP) {
		pairing->cause = step->item;
		pairing->cause.shape = ITEM_CAUSE;
		pairing->has_cause = true;
		pairing->is_cause_used = is_linked;
	}
}

static void end_group(struct pairing *pairing)
{
	while (pairing->begun_count)
		add_range(pairing, pairing->begun[--pairing->begun_count].item, NULL, NULL);
	pairing->too_deep = 0;
	drop_cause(pairing);
}

int conversion_pair(struct conversion *conversion)
{
	/* Pages that stay untouched cost nothing. */
	struct pairing pairing = {.conversion = conversion, .begun = malloc(BEGUN_MAX * sizeof(struct half))};
	const struct half *half;
	uint64_t group = 0;

	if (!pairing.begun)
		return reader_fail(conversion->import.reader, "out of memory");
	sorter_sort(&conversion->halves);
	while ((half = sorter_next(&conversion->halves))) {
		if (half->group != group)
			end_group(&pairing);
		group = half->group;
		(half->role == HALF_BEGIN ? take_begin
		 : half->role == HALF_END ? take_end
					  : take_flow)(&pairing, half);
	}
	end_group(&pairing);
	free(pairing.begun);
	return conversion_check(conversion, &conversion->halves)
		       ?: conversion_check(conversion, &conversion->items);
}

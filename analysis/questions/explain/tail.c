/* Decides what the parts of the slowest ranges show, if anything. */
#include "analysis/questions/explain/tail.h"

#include <math.h>

/* Less extra time than either of these is no tail. */
#define LEAST_GROWTH 0.25
#define LEAST_EXTRA_NS 1000
/* Of the extra time. */
#define LEAST_CAUSE_FRACTION 0.2
/* How far the shares of the extra and of the typical time may differ when everything slowed alike. */
#define EVEN_TOLERANCE 0.1
#define LEAST_EVEN_FRACTION 0.15

struct amount extra_of(const struct amount *groups, size_t group)
{
	const struct amount *typical = &groups[GROUP_TYPICAL];
	double ns = groups[group].ns - typical->ns;

	return (struct amount){ns, fmax(0, fmin(ns, groups[group].waiting_ns - typical->waiting_ns)),
			       groups[group].calls - typical->calls};
}

static bool stands_out(const struct tail *tail, double extra_ns)
{
	return extra_ns >= LEAST_EXTRA_NS && extra_ns >= LEAST_GROWTH * tail->whole[GROUP_TYPICAL].ns;
}

/* Then the largest part has the most extra time without being its cause. */
static bool slowed_evenly(const struct tail *tail, size_t group, double extra_ns)
{
	double largest = 0;
	double gained = 0;

	for (size_t i = 0; i < tail->parts.all.count; i++) {
		const struct tail_part *part = tail->parts.all.values[i];
		double usual = part->groups[GROUP_TYPICAL].ns / fmax(1, tail->whole[GROUP_TYPICAL].ns);

		largest = fmax(largest, usual);
		gained += fmax(0, extra_of(part->groups, group).ns / extra_ns - usual);
	}
	return gained <= EVEN_TOLERANCE && 1 - largest >= LEAST_EVEN_FRACTION;
}

static enum tail_verdict judge(struct tail *tail)
{
	double extra_ns = extra_of(tail->whole, GROUP_SLOW).ns;
	enum tail_verdict verdict = VERDICT_SPREAD;

	if (tail->durations.count < TAIL_LEAST_COUNT)
		return VERDICT_TOO_FEW;
	if (!stands_out(tail, extra_ns))
		return VERDICT_NO_TAIL;
	if (slowed_evenly(tail, GROUP_SLOW, extra_ns))
		return VERDICT_EVEN;
	for (size_t i = 0; i < tail->parts.all.count; i++) {
		struct tail_part *part = tail->parts.all.values[i];

		part->is_cause = extra_of(part->groups, GROUP_SLOW).ns >= LEAST_CAUSE_FRACTION * extra_ns;
		verdict = part->is_cause ? VERDICT_CAUSES : verdict;
	}
	return verdict;
}

const struct tail_part *tail_cause_of_worst(const struct tail *tail, size_t index)
{
	double extra_ns = (double)tail->worst[index].dur_ns - tail->whole[GROUP_TYPICAL].ns;
	double most_ns = LEAST_CAUSE_FRACTION * extra_ns;
	const struct tail_part *cause = NULL;

	if (tail->verdict == VERDICT_TOO_FEW || !stands_out(tail, extra_ns) ||
	    slowed_evenly(tail, GROUP_WORST + index, extra_ns))
		return NULL;
	for (size_t i = 0; i < tail->parts.all.count; i++) {
		const struct tail_part *part = tail->parts.all.values[i];
		double ns = extra_of(part->groups, GROUP_WORST + index).ns;

		if (ns > most_ns) {
			most_ns = ns;
			cause = part;
		}
	}
	return cause;
}

static int compare_parts(const void *left, const void *right)
{
	const struct tail_part *a = *(const struct tail_part *const *)left;
	const struct tail_part *b = *(const struct tail_part *const *)right;
	double more = extra_of(b->groups, GROUP_SLOW).ns - extra_of(a->groups, GROUP_SLOW).ns;

	return ORDER(more, 0) ?: row_key_order(&a->row, &b->row);
}

int explain_ask(struct answer *answer, struct libtrace_reader *reader, const char *name, size_t worst_count,
		const char *inputs)
{
	struct tail tail = {.reader = reader, .name = name};
	int result = tail_pick(&tail, worst_count) ?: tail_divide(&tail);

	if (!result) {
		SORT(tail.parts.all.values, tail.parts.all.count, compare_parts);
		tail.verdict = judge(&tail);
		tail_answer(&tail, inputs, answer);
	}
	histogram_free(&tail.durations);
	dictionary_free(&tail.parts.all);
	free(tail.instances);
	return result;
}

/* Decides what the parts of the slowest ranges show, if anything. */
#include "analysis/questions/explain/tail.h"

#include "analysis/model/events.h"

#include <math.h>
#include <string.h>

/* Less extra time than either of these is no tail. */
#define LEAST_GROWTH 0.25
#define LEAST_EXTRA_NS 1000
/* Of the extra time. */
#define LEAST_CAUSE_FRACTION 0.2
/* How far the shares of the extra and of the typical time may differ when everything slowed alike. */
#define EVEN_TOLERANCE 0.1
#define LEAST_EVEN_FRACTION 0.15
/* A range that the program exits from lasts about this much longer. */
#define EXIT_NS 1000000

struct cost extra_of(const struct cost *groups, size_t group)
{
	const struct cost *typical = &groups[GROUP_TYPICAL];
	double ns = groups[group].ns - typical->ns;

	return (struct cost){ns, fmax(0, fmin(ns, groups[group].waiting_ns - typical->waiting_ns)),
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

bool tail_has_long_unfinished(const struct tail *tail)
{
	return (double)tail->longest_unfinished_ns > 2 * (double)tail->durations.max + EXIT_NS;
}

/* It holds any number of names. */
static bool is_leftover(const struct tail *tail, const struct tail_part *part)
{
	return tail->parts.overflowed && !strcmp(part->row.name, OTHER_NAMES);
}

/* Whether the time that no part has could outweigh each that does. Any of it may belong to any part. */
static bool lacks_too_much(const struct tail *tail, size_t group, double extra_ns)
{
	double lacking_ns = tail->missing->groups[group].ns + tail->missing->groups[GROUP_TYPICAL].ns;

	for (size_t i = 0; i < tail->parts.all.count; i++) {
		const struct tail_part *part = tail->parts.all.values[i];

		if (part != tail->missing && extra_of(part->groups, group).ns > lacking_ns)
			return false;
	}
	return lacking_ns >= LEAST_CAUSE_FRACTION * extra_ns;
}

/* The slow ones' first. */
static char *doubt_of_parts(const struct tail *tail)
{
	const struct instance *doubtful = NULL;

	for (const struct instance *each = tail->instances; each < tail->instances + tail->instance_count;
	     each++)
		if ((each->gap || each->is_shared) && (!doubtful || each->group == GROUP_SLOW))
			doubtful = each;
	if (doubtful && doubtful->is_shared)
		return text_copy(
			"ranges of this name took turns on a thread, and the trace does not say whose work was whose; " TURNS_ADVICE);
	return gap_reason(doubtful ? doubtful->gap : NULL);
}

/* The slow ones may be those that were left out or lost. */
static char *doubt_of_no_tail(const struct tail *tail)
{
	if (tail_has_long_unfinished(tail))
		return text_format(
			"one that is open or cut took far longer; %s, with no pause or window's edge inside",
			gap_kinds[GAP_OPEN].advice);
	return gap_reason(gaps_worst_loss(&tail->gaps));
}

static enum tail_verdict judge(struct tail *tail)
{
	double extra_ns = extra_of(tail->whole, GROUP_SLOW).ns;
	enum tail_verdict verdict = VERDICT_SPREAD;
	bool is_in_leftover = false;

	if (tail->durations.count < TAIL_LEAST_COUNT)
		return VERDICT_TOO_FEW;
	tail->has_tail = stands_out(tail, extra_ns);
	if (!tail->has_tail)
		return (tail->doubt = doubt_of_no_tail(tail)) ? VERDICT_UNKNOWN : VERDICT_NO_TAIL;
	if (lacks_too_much(tail, GROUP_SLOW, extra_ns)) {
		tail->doubt = doubt_of_parts(tail);
		return VERDICT_UNKNOWN;
	}
	if (slowed_evenly(tail, GROUP_SLOW, extra_ns))
		return VERDICT_EVEN;
	for (size_t i = 0; i < tail->parts.all.count; i++) {
		struct tail_part *part = tail->parts.all.values[i];
		bool is_large = extra_of(part->groups, GROUP_SLOW).ns >= LEAST_CAUSE_FRACTION * extra_ns;

		is_in_leftover |= is_large && is_leftover(tail, part);
		part->is_cause = is_large && !is_leftover(tail, part);
		verdict = part->is_cause ? VERDICT_CAUSES : verdict;
	}
	if (verdict == VERDICT_CAUSES || !is_in_leftover)
		return verdict;
	tail->doubt = text_copy("the parts have too many names; join them with --group");
	return VERDICT_UNKNOWN;
}

const struct tail_part *tail_cause_of_worst(const struct tail *tail, size_t index)
{
	double extra_ns = (double)tail->worst[index].dur_ns - tail->whole[GROUP_TYPICAL].ns;
	double most_ns = LEAST_CAUSE_FRACTION * extra_ns;
	const struct tail_part *cause = NULL;

	if (tail->verdict == VERDICT_TOO_FEW || !stands_out(tail, extra_ns))
		return NULL;
	if (lacks_too_much(tail, GROUP_WORST + index, extra_ns))
		return tail->missing;
	if (slowed_evenly(tail, GROUP_WORST + index, extra_ns))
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
	struct dictionary unfinished = {0};
	int result = tail_survey(&tail, &unfinished) ?: tail_pick(&tail, &unfinished, worst_count) ?: tail_divide(&tail);

	if (!result) {
		SORT(tail.parts.all.values, tail.parts.all.count, compare_parts);
		tail.verdict = judge(&tail);
		tail_answer(&tail, inputs, answer);
	}
	histogram_free(&tail.durations);
	dictionary_free(&tail.parts.all);
	dictionary_free(&unfinished);
	gaps_free(&tail.gaps);
	free(tail.instances);
	free(tail.domain);
	free(tail.plain_name);
	free(tail.other_choice);
	free(tail.doubt);
	return result;
}

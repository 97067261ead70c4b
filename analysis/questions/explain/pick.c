/* Picks the slow, the typical and the worst ranges of a name, in two passes and bounded memory. */
#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/model/pass.h"
#include "analysis/model/time_order.h"
#include "analysis/model/usage.h"
#include "analysis/questions/explain/tail.h"
#include "analysis/util/message.h"
#include "analysis/util/nearest.h"

#include <string.h>

enum {
	/* About the most in a group; past it, the group is a random choice. */
	GROUP_SIZE = 5000
};

/* The longest `wanted` of those offered. */
struct longest {
	struct instance *items;
	size_t count;
	size_t wanted;
};

struct picker {
	struct tail *tail;
	struct longest worst;
	struct longest slow;
	uint64_t slow_stride;
	struct instance *typical;
	uint64_t typical_seen;
	double typical_from_ns;
	double typical_to_ns;
	unsigned short random[3];
};

int64_t waiting_ns_of(const struct libtrace_event *range)
{
	struct usage usage = {0};

	if (range->encoded_sizes[1])
		usage_add(&usage, range);
	return usage.recorded[USAGE_CPU] ? (int64_t)usage.waiting_ns : -1;
}

static bool has_name(const struct libtrace_event *range, void *tail)
{
	return !strcmp(range->label->name, ((struct tail *)tail)->name);
}

/* A recursive range counts once, as its outermost. */
static bool is_wanted(struct tail *tail, const struct libtrace_event *range)
{
	return !(range->flags & LIBTRACE_FORWARDED) && has_name(range, tail) &&
	       !range_outermost(range, has_name, tail);
}

static int survey_range(const struct libtrace_event *range, void *share)
{
	struct tail *tail = share;

	tail->has_operators |= is_backend_event(range);
	if (!is_wanted(tail, range))
		return 0;
	if (range->flags & RANGE_UNFINISHED)
		tail->unfinished++;
	else
		histogram_add(&tail->durations, range->dur_ns);
	return 0;
}

static void begin_survey(void *share, const struct pass *pass)
{
	((struct tail *)share)->name = pass->context;
}

static int merge_survey(void *whole, void *share)
{
	const struct tail *from = share;
	struct tail *into = whole;

	into->has_operators |= from->has_operators;
	into->unfinished += from->unfinished;
	histogram_merge(&into->durations, &from->durations);
	return 0;
}

static void release_survey(void *share)
{
	histogram_free(&((struct tail *)share)->durations);
}

static int offer_name(const struct libtrace_event *range, void *nearest)
{
	if (!range->label->memo)
		nearest_offer(nearest, range->label->name);
	range->label->memo = nearest;
	return 0;
}

static int survey(struct tail *tail)
{
	const struct pass pass = {.types = LIBTRACE_RANGE,
				  .context = tail->name,
				  .visit = survey_range,
				  .share = {sizeof(*tail), begin_survey, merge_survey, release_survey}};
	struct nearest nearest = {.wanted = tail->name};

	if (pass_read(tail->reader, &pass, tail))
		return -1;
	if (tail->durations.count)
		return 0;
	if (tail->unfinished)
		return fail(
			"no range named '%s' was recorded from start to end; `tracectl report` lists the open ones",
			tail->name);
	pass_in_order(tail->reader, LIBTRACE_RANGE, offer_name, &nearest);
	return fail("no range is named '%s'%s", tail->name, nearest_finish(&nearest));
}

static int compare_places(const void *left, const void *right)
{
	return THREAD_ORDER((const struct instance *)left, (const struct instance *)right);
}

static int compare_durations(const void *left, const void *right)
{
	const struct instance *a = left;
	const struct instance *b = right;

	return ORDER(b->dur_ns, a->dur_ns) ?: THREAD_ORDER(a, b);
}

static struct longest longest_new(size_t wanted)
{
	return (struct longest){allocate(2 * wanted + 1, sizeof(struct instance)), 0, wanted};
}

static void longest_trim(struct longest *longest)
{
	qsort(longest->items, longest->count, sizeof(*longest->items), compare_durations);
	longest->count = longest->count < longest->wanted ? longest->count : longest->wanted;
}

static void longest_offer(struct longest *longest, const struct instance *instance)
{
	longest->items[longest->count++] = *instance;
	if (longest->count > 2 * longest->wanted)
		longest_trim(longest);
}

static uint64_t random_below(struct picker *picker, uint64_t limit)
{
	return (uint64_t)(erand48(picker->random) * (double)limit);
}

/* Reservoir sampling, which no period in the program can fall in step with. */
static void offer_typical(struct picker *picker, const struct instance *instance)
{
	uint64_t seen = picker->typical_seen++;
	uint64_t place = seen < GROUP_SIZE ? seen : random_below(picker, seen + 1);

	if (place < GROUP_SIZE)
		picker->typical[place] = *instance;
}

static struct instance instance_of(const struct libtrace_event *range)
{
	bool async = range->flags & LIBTRACE_ASYNC;
	bool inference = is_inference(range);

	return (struct instance){.process = range->process,
				 .thread = range->thread,
				 .tid = range->tid,
				 .ts_ns = range->ts_ns,
				 .dur_ns = range->dur_ns,
				 .waiting_ns = waiting_ns_of(range),
				 .async = async,
				 .holds_thread = !async || (!inference && range->end_tid == range->tid),
				 .inference = inference ? integer_arg(range, "run") : 0};
}

static int pick_range(const struct libtrace_event *range, void *context)
{
	struct picker *picker = context;
	struct instance instance;

	if (range->flags & RANGE_UNFINISHED || !is_wanted(picker->tail, range))
		return 0;
	instance = instance_of(range);
	longest_offer(&picker->worst, &instance);
	if (!random_below(picker, picker->slow_stride))
		longest_offer(&picker->slow, &instance);
	if ((double)range->dur_ns >= picker->typical_from_ns &&
	    (double)range->dur_ns <= picker->typical_to_ns)
		offer_typical(picker, &instance);
	return 0;
}

static void add_group(struct tail *tail, size_t group, const struct instance *members, size_t count)
{
	tail->sizes[group] = count;
	for (const struct instance *member = members; member < members + count; member++) {
		struct instance *instance = APPEND(tail->instances, tail->instance_count);

		*instance = *member;
		instance->group = group;
		if (group >= GROUP_WORST)
			continue;
		tail->has_cpu_time |= member->waiting_ns >= 0;
		tail->whole[group].ns += (double)member->dur_ns / (double)count;
		if (member->waiting_ns > 0)
			tail->whole[group].waiting_ns += (double)member->waiting_ns / (double)count;
	}
}

static void order_instances(struct tail *tail)
{
	SORT(tail->instances, tail->instance_count, compare_places);
	for (size_t i = 0; i < tail->instance_count; i++) {
		struct instance *instance = &tail->instances[i];

		instance->reach_ns = instance->holds_thread ? instance->ts_ns + instance->dur_ns : 0;
		if (i && instance[-1].process == instance->process &&
		    instance[-1].thread == instance->thread && instance[-1].reach_ns > instance->reach_ns)
			instance->reach_ns = instance[-1].reach_ns;
	}
}

static struct picker picker_new(struct tail *tail, size_t worst_count)
{
	uint64_t slow_count = (tail->durations.count + 99) / 100;
	uint64_t stride = (slow_count + GROUP_SIZE - 1) / GROUP_SIZE;

	/* The bounds are wider by the histogram's error, so that some range always lies between them. */
	return (struct picker){.tail = tail,
			       .worst = longest_new(worst_count),
			       .slow = longest_new(slow_count / stride),
			       .slow_stride = stride,
			       .typical = allocate(GROUP_SIZE, sizeof(struct instance)),
			       .typical_from_ns = 0.99 * (double)histogram_percentile(&tail->durations, 40),
			       .typical_to_ns = 1.01 * (double)histogram_percentile(&tail->durations, 60),
			       .random = {1, 2, 3}};
}

int tail_pick(struct tail *tail, size_t worst_count)
{
	struct picker picker;
	int result;

	if (survey(tail))
		return -1;
	picker = picker_new(tail, worst_count);
	/* In order, so that the random choices are the same each time. */
	result = pass_in_order(tail->reader, LIBTRACE_RANGE, pick_range, &picker);
	longest_trim(&picker.slow);
	longest_trim(&picker.worst);
	add_group(tail, GROUP_TYPICAL, picker.typical,
		  picker.typical_seen < GROUP_SIZE ? picker.typical_seen : GROUP_SIZE);
	add_group(tail, GROUP_SLOW, picker.slow.items, picker.slow.count);
	for (size_t i = 0; i < picker.worst.count; i++) {
		tail->worst[tail->worst_count++] = picker.worst.items[i];
		add_group(tail, GROUP_WORST + i, &picker.worst.items[i], 1);
	}
	order_instances(tail);
	free(picker.typical);
	free(picker.slow.items);
	free(picker.worst.items);
	return result;
}

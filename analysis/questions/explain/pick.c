/* Picks the slow, the typical and the worst ranges of a name, in bounded memory. */
#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/model/time_order.h"
#include "analysis/model/usage.h"
#include "analysis/questions/explain/wanted.h"

#include <math.h>

enum {
	/* About the most in a group; past it, the group is a random choice. */
	GROUP_SIZE = 5000,
	/* Each event is a part of all the async ranges around it, so this many of a group may overlap. */
	OVERLAP_MAX = 32
};

/* The longest `wanted` of those offered. */
struct longest {
	struct instance *items;
	size_t count;
	size_t wanted;
};

struct picker {
	struct wanted wanted;
	struct longest worst;
	struct longest slow;
	uint64_t slow_stride;
	struct instance *typical;
	uint64_t typical_seen;
	double typical_from_ns;
	double typical_to_ns;
	unsigned short random[3];
	struct dictionary latest_ends_ns; /* by process and thread */
};

int64_t waiting_ns_of(const struct libtrace_event *range)
{
	struct usage usage = {0};

	if (range->encoded_sizes[1])
		usage_add(&usage, range);
	return usage.recorded[USAGE_CPU] ? (int64_t)usage.waiting_ns : -1;
}

static int compare_places(const void *left, const void *right)
{
	return THREAD_ORDER((const struct instance *)left, (const struct instance *)right);
}

size_t instances_up_to(const struct instance *instances, size_t count, const struct libtrace_process *process,
		       uint32_t thread, int64_t ts_ns)
{
	const struct instance place = {.process = process, .thread = thread, .ts_ns = ts_ns};
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (THREAD_ORDER(&instances[middle], &place) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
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

/* Equal calls take as many places as they would one by one, without a draw for each. */
static void offer_polls(struct picker *picker, const struct instance *poll, uint64_t count, bool is_typical)
{
	uint64_t slow = (count + random_below(picker, picker->slow_stride)) / picker->slow_stride;
	double places;

	for (uint64_t i = 0; i < slow && i < picker->slow.wanted; i++)
		longest_offer(&picker->slow, poll);
	for (; is_typical && count && picker->typical_seen < GROUP_SIZE; count--)
		offer_typical(picker, poll);
	if (!is_typical || !count)
		return;
	picker->typical_seen += count;
	places = GROUP_SIZE * log((double)picker->typical_seen / (double)(picker->typical_seen - count));
	for (uint64_t left = (uint64_t)(places + erand48(picker->random)); left; left--)
		picker->typical[random_below(picker, GROUP_SIZE)] = *poll;
}

/* Folded polls give one of their mean length, within which nothing lies. */
static struct instance instance_of(const struct libtrace_event *range)
{
	int64_t calls = (int64_t)range_calls(range);
	bool async = range->flags & LIBTRACE_ASYNC;
	bool inference = is_inference(range);
	bool shares_thread = inference || range->flags & LIBTRACE_TASK || range->end_tid != range->tid;

	return (struct instance){.process = range->process,
				 .thread = range->thread,
				 .tid = range->tid,
				 .ts_ns = range->ts_ns,
				 .dur_ns = range->dur_ns / calls,
				 .self_ns = range_self_ns(range) / calls,
				 .waiting_ns = waiting_ns_of(range),
				 .async = async,
				 .holds_thread = async ? !shares_thread : calls == 1,
				 .node = task_node_of(range),
				 .inference = inference ? integer_arg(range, "run") : 0};
}

/* Whether its thread had another of the name open meanwhile. Pushed ones come as they end. */
static bool is_shared(struct picker *picker, const struct libtrace_event *range)
{
	uint64_t key[] = {range->process->index, range->thread};
	int64_t *latest_end_ns = dictionary_get(&picker->latest_ends_ns, key, sizeof(key));
	bool outlasts_another = *latest_end_ns > range->ts_ns;

	if (range->flags & LIBTRACE_ASYNC)
		return true;
	*latest_end_ns = range->ts_ns + range->dur_ns;
	return outlasts_another || picker->wanted.is_inside_finished || range_took_turns(range);
}

static int pick_range(const struct libtrace_event *range, void *context)
{
	struct picker *picker = context;
	struct instance instance;
	bool is_typical;

	if (!is_wanted(&picker->wanted, range))
		return 0;
	if (picker->wanted.around)
		picker->wanted.around->has_successor = true;
	if (range->flags & RANGE_UNFINISHED)
		return 0;
	instance = instance_of(range);
	instance.is_shared =
		picker->wanted.tail->takes_turns && instance.holds_thread && is_shared(picker, range);
	longest_offer(&picker->worst, &instance);
	is_typical = (double)instance.dur_ns >= picker->typical_from_ns &&
		     (double)instance.dur_ns <= picker->typical_to_ns;
	if (range->flags & LIBTRACE_FOLDED) {
		offer_polls(picker, &instance, polls_in(range), is_typical);
		return 0;
	}
	if (!random_below(picker, picker->slow_stride))
		longest_offer(&picker->slow, &instance);
	if (is_typical)
		offer_typical(picker, &instance);
	return 0;
}

/* Keeps a random choice of the members, if on average too many begin within one. Returns their count. */
static size_t thin_out(struct picker *picker, struct instance *members, size_t count)
{
	SCOPED struct instance *sorted = allocate(count, sizeof(*sorted));
	size_t overlaps = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		sorted[i] = members[i];
	qsort(sorted, count, sizeof(*sorted), compare_places);
	for (size_t i = 0; i < count; i++)
		if (sorted[i].holds_thread)
			overlaps += instances_up_to(sorted + i + 1, count - i - 1, sorted[i].process,
						    sorted[i].thread, reach_of(&sorted[i]));
	if (overlaps <= count * OVERLAP_MAX)
		return count;
	for (size_t i = 0, wanted = count * count * OVERLAP_MAX / overlaps; i < count; i++)
		if (random_below(picker, count - i) < wanted - kept)
			members[kept++] = members[i];
	return kept;
}

static void add_group(struct tail *tail, size_t group, const struct instance *members, size_t count)
{
	tail->sizes[group] = count;
	for (const struct instance *member = members; member < members + count; member++) {
		struct instance *instance = APPEND(tail->instances, tail->instance_count);

		*instance = *member;
		instance->group = group;
		instance->gap = gaps_within(&tail->gaps, member->process, member->ts_ns,
					    member->ts_ns + member->dur_ns);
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
	for (size_t i = 1; i < tail->instance_count; i++) {
		struct instance *instance = &tail->instances[i];
		struct instance *longer = instance - 1;

		if (longer->process != instance->process || longer->thread != instance->thread)
			continue;
		while (longer && reach_of(longer) <= reach_of(instance))
			longer = longer->longer;
		instance->longer = longer;
	}
}

static struct picker picker_new(const struct tail *tail, const struct dictionary *unfinished,
				size_t worst_count)
{
	uint64_t slow_count = (tail->durations.count + 99) / 100;
	uint64_t stride = (slow_count + GROUP_SIZE - 1) / GROUP_SIZE;

	/* The bounds are wider by the histogram's error, so that some range always lies between them. */
	return (struct picker){.wanted = {.tail = tail, .unfinished = unfinished},
			       .worst = longest_new(worst_count),
			       .slow = longest_new(slow_count / stride),
			       .slow_stride = stride,
			       .typical = allocate(GROUP_SIZE, sizeof(struct instance)),
			       .typical_from_ns = 0.99 * (double)histogram_percentile(&tail->durations, 40),
			       .typical_to_ns = 1.01 * (double)histogram_percentile(&tail->durations, 60),
			       .random = {1, 2, 3},
			       .latest_ends_ns = {.value_size = sizeof(int64_t)}};
}

int tail_pick(struct tail *tail, const struct dictionary *unfinished, size_t worst_count)
{
	struct picker picker = picker_new(tail, unfinished, worst_count);
	/* In order, so that the random choices are the same each time. */
	int result = pass_in_order(tail->reader, LIBTRACE_RANGE, pick_range, &picker);

	longest_trim(&picker.slow);
	longest_trim(&picker.worst);
	add_group(tail, GROUP_TYPICAL, picker.typical,
		  thin_out(&picker, picker.typical,
			   picker.typical_seen < GROUP_SIZE ? picker.typical_seen : GROUP_SIZE));
	add_group(tail, GROUP_SLOW, picker.slow.items,
		  thin_out(&picker, picker.slow.items, picker.slow.count));
	for (size_t i = 0; i < picker.worst.count; i++) {
		tail->worst[tail->worst_count++] = picker.worst.items[i];
		add_group(tail, GROUP_WORST + i, &picker.worst.items[i], 1);
	}
	order_instances(tail);
	for (size_t i = 0; i < unfinished->count; i++) {
		const struct unfinished_range *range = unfinished->values[i];

		if (!range->has_successor && range->dur_ns > tail->longest_unfinished_ns)
			tail->longest_unfinished_ns = range->dur_ns;
	}
	free(picker.wanted.ancestry.by_depth);
	dictionary_free(&picker.latest_ends_ns);
	free(picker.typical);
	free(picker.slow.items);
	free(picker.worst.items);
	return result;
}

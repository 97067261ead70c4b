#include "analysis/model/summary.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
	TOO_MANY_NAMES = 1,
	WORKERS_MAX = 64,
	KEY_BYTES = 64 + NAME_TEXT_BYTES + 1024
};

static struct tally *add_tally(struct summary *summary, const char *key, size_t key_size)
{
	struct tally *tally = dictionary_get(&summary->tallies, key, key_size);

	key = dictionary_key(&summary->tallies, tally, NULL);
	tally->type = (enum libtrace_type)key[0];
	tally->category = key + 1;
	tally->name = strchr(tally->category, '\0') + 1;
	tally->key = strchr(tally->name, '\0') + 1;
	tally->feeds_graphs = graphs_need(tally->category, tally->name);
	return tally;
}

static size_t make_key(char *key, const struct summary *summary, const struct libtrace_event *event,
		       const char *name, const char *counter_key)
{
	char *end = stpcpy(key + 1, event->label->category) + 1;

	key[0] = (char)event->type;
	return (size_t)(stpcpy(put_folded_name(end, name, summary->digits_folded) + 1, counter_key) - key);
}

const struct tally *summary_find(const struct summary *summary, const struct libtrace_event *event)
{
	char key[KEY_BYTES];

	return dictionary_find(&summary->tallies, key, make_key(key, summary, event, event->label->name, ""))
		       ?: dictionary_find(&summary->tallies, key,
					  make_key(key, summary, event, OTHER_NAMES, ""));
}

/* NULL if the names must be folded first. */
static struct tally *tally_for(struct summary *summary, const struct libtrace_event *event,
			       const char *counter_key)
{
	char key[KEY_BYTES];
	size_t key_size = make_key(key, summary, event, event->label->name, counter_key);
	struct tally *tally = dictionary_find(&summary->tallies, key, key_size);

	if (tally)
		return tally;
	if (summary->tallies.count >= SUMMARY_NAMES_MAX) {
		if (!summary->digits_folded)
			return NULL;
		key_size = make_key(key, summary, event, OTHER_NAMES, "");
	}
	return add_tally(summary, key, key_size);
}

static void add_samples(struct tally *tally, uint64_t count, double min, double sum, double max)
{
	tally->min = tally->count ? fmin(tally->min, min) : min;
	tally->max = tally->count ? fmax(tally->max, max) : max;
	tally->sum += sum;
	tally->count += count;
}

static __attribute__((noinline)) int add_counter(struct summary *summary, const struct libtrace_event *event)
{
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		struct tally *tally;
		double value;

		if (arg.type == LIBTRACE_ARG_BOOL || !arg_as_number(&arg, &value) || !isfinite(value))
			continue;
		tally = tally_for(summary, event, arg.key);
		if (!tally)
			return TOO_MANY_NAMES;
		add_samples(tally, 1, value, value, value);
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
			(struct open_range_summary){range->process,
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
	if (event->flags & (LIBTRACE_OPEN | LIBTRACE_CUT | LIBTRACE_FORWARDED)) {
		add_unfinished(summary, event);
		return 0;
	}
	if (!tally && !(tally = event->label->memo = tally_for(summary, event, "")))
		return TOO_MANY_NAMES;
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

static void merge(struct summary *into, struct summary *from)
{
	for (size_t i = 0; i < from->tallies.count; i++) {
		const struct tally *part = from->tallies.values[i];
		size_t key_size;
		const char *key = dictionary_key(&from->tallies, part, &key_size);
		struct tally *tally = add_tally(into, key, key_size);

		if (part->count)
			add_samples(tally, part->count, part->min, part->sum, part->max);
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
}

static size_t worker_count(void)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);

	return count < WORKERS_MAX ? count : WORKERS_MAX;
}

static bool try_gather(struct summary *summary, struct libtrace_reader *reader, bool fold_digits)
{
	const struct summary empty = {.tallies = {.value_size = sizeof(struct tally)},
				      .graphs = GRAPHS_EMPTY,
				      .digits_folded = fold_digits};
	size_t workers = worker_count();
	void *parts[WORKERS_MAX];
	int result;

	*summary = empty;
	for (size_t i = 0; i < workers; i++)
		parts[i] = memcpy(allocate(1, sizeof(empty)), &empty, sizeof(empty));
	result = libtrace_read_parallel(reader,
					LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER | LIBTRACE_STALL,
					add_event, parts, workers);
	if (result < 0)
		fail("%s", libtrace_error(reader));
	for (size_t i = 0; i < workers; i++) {
		if (!result)
			merge(summary, parts[i]);
		summary_free(parts[i]);
		free(parts[i]);
	}
	return !result && (fold_digits || summary->tallies.count <= SUMMARY_NAMES_MAX);
}

static int compare_open_ranges(const void *left, const void *right)
{
	const struct open_range_summary *a = left;
	const struct open_range_summary *b = right;

	if (a->process != b->process)
		return a->process->index < b->process->index ? -1 : 1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return (a->ts_ns > b->ts_ns) - (a->ts_ns < b->ts_ns);
}

void summary_gather(struct summary *summary, struct libtrace_reader *reader)
{
	if (!try_gather(summary, reader, false)) {
		summary_free(summary);
		try_gather(summary, reader, true);
	}
	graphs_sort(&summary->graphs);
	if (summary->open_listed)
		qsort(summary->open_ranges, summary->open_listed, sizeof(*summary->open_ranges),
		      compare_open_ranges);
}

static int compare_names(const void *left, const void *right)
{
	const struct tally *a = *(const struct tally *const *)left;
	const struct tally *b = *(const struct tally *const *)right;

	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category) ?: strcmp(a->key, b->key);
}

const struct tally **summary_list(const struct summary *summary, enum libtrace_type type, size_t *count)
{
	const struct tally **list = allocate(summary->tallies.count + 1, sizeof(struct tally *));

	*count = 0;
	for (size_t i = 0; i < summary->tallies.count; i++)
		if (((const struct tally *)summary->tallies.values[i])->type == type)
			list[(*count)++] = summary->tallies.values[i];
	qsort(list, *count, sizeof(struct tally *), compare_names);
	return list;
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->tallies.count; i++)
		histogram_free(&((struct tally *)summary->tallies.values[i])->durations);
	for (size_t i = 0; i < summary->open_listed; i++) {
		free(summary->open_ranges[i].name);
		free(summary->open_ranges[i].thread_name);
	}
	free(summary->open_ranges);
	histogram_free(&summary->stalls);
	graphs_free(&summary->graphs);
	dictionary_free(&summary->tallies);
}

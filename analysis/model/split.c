#include "analysis/model/split.h"

#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/util/memory.h"

#include <string.h>

struct part_key {
	const struct tally *whole;
	struct split_place place;
	uint64_t is_rest;
};

/* Equal texts share one address, so a site is one place in all processes. */
static const char *shared_site(struct split *split, const char *text)
{
	return dictionary_key(&split->sites, dictionary_get(&split->sites, text, strlen(text)), NULL);
}

static struct split_place place_of(struct split *split, const struct libtrace_event *range)
{
	uint64_t site = range->label->site;

	switch (split->asked.by) {
	case BY_THREAD:
		return (struct split_place){
			.process = range->process, .thread = range->thread, .tid = range->tid};
	case BY_PROCESS:
		return (struct split_place){.process = range->process};
	case BY_RANK:
		return (struct split_place){.rank = range->process->rank};
	default:
		return (struct split_place){
			.site = shared_site(
				split,
				site ? libtrace_site_name(split->asked.reader, range->process, site) : "")};
	}
}

static struct split_part *part_for(struct split *split, struct part_key key)
{
	struct part_list *list;
	struct split_part *part;

	if (split->parts.count >= SPLIT_PARTS_MAX && !dictionary_find(&split->parts, &key, sizeof(key))) {
		key = (struct part_key){.whole = key.whole, .is_rest = true};
		split->truncated = true;
	}
	part = dictionary_get(&split->parts, &key, sizeof(key));
	if (part->whole)
		return part;
	*part = (struct split_part){.place = key.place, .is_rest = key.is_rest, .whole = key.whole};
	list = dictionary_get(&split->lists, &key.whole, sizeof(struct tally *));
	return *APPEND(list->items, list->count) = part;
}

/* The name that the thread had last. */
static void keep_thread_name(struct split_part *part, const char *name, int64_t ns)
{
	if (part->thread_name && ns < part->named_ns)
		return;
	part->named_ns = ns;
	if (part->thread_name && !strcmp(part->thread_name, name))
		return;
	free(part->thread_name);
	part->thread_name = text_copy(name);
}

static int check_size(const struct split *split)
{
	return split->truncated && !split->in_order ? PASS_TOO_MANY_ROWS : 0;
}

static int add_range(const struct libtrace_event *range, void *share)
{
	struct split *split = share;
	bool by_thread = split->asked.by == BY_THREAD;
	struct split_part *part = range->label->memo;

	if (range->flags & RANGE_UNCOUNTED)
		return 0;
	/* A label belongs to one process and one site, but threads share it. */
	if (!part || (by_thread && (part->is_rest || part->place.thread != range->thread))) {
		const struct tally *whole = part ? part->whole : summary_find(split->asked.summary, range);

		if (!whole)
			return 0;
		part = part_for(split, (struct part_key){whole, place_of(split, range), false});
		range->label->memo = part;
	}
	if (by_thread)
		keep_thread_name(part, range->thread_name, range->ts_ns + range->dur_ns);
	histogram_add(&part->tally.durations, range->dur_ns);
	part->tally.self_ns += (uint64_t)range->self_ns;
	return check_size(split);
}

static void begin(void *share, const struct pass *pass)
{
	*(struct split *)share = (struct split){.asked = *(const struct split_request *)pass->context,
						.in_order = pass->order == PASS_IN_ORDER,
						.parts = {.value_size = sizeof(struct split_part)},
						.lists = {.value_size = sizeof(struct part_list)}};
}

static int merge(void *whole, void *share)
{
	const struct split *from = share;

	for (size_t i = 0; i < from->parts.count; i++) {
		const struct split_part *part = from->parts.values[i];
		struct part_key key = {part->whole, part->place, part->is_rest};
		struct split_part *merged;

		if (key.place.site)
			key.place.site = shared_site(whole, key.place.site);
		merged = part_for(whole, key);
		if (part->thread_name)
			keep_thread_name(merged, part->thread_name, part->named_ns);
		histogram_merge(&merged->tally.durations, &part->tally.durations);
		merged->tally.self_ns += part->tally.self_ns;
	}
	return check_size(whole);
}

static void release(void *share)
{
	split_free(share);
}

static int compare_places(const struct split_place *a, const struct split_place *b)
{
	if (a->process != b->process)
		return ORDER(a->process->index, b->process->index);
	return a->site != b->site ? strcmp(a->site, b->site) : ORDER(a->rank, b->rank) ?: ORDER(a->thread, b->thread);
}

static int compare_parts(const void *left, const void *right, void *order)
{
	const struct split_part *a = *(struct split_part *const *)left;
	const struct split_part *b = *(struct split_part *const *)right;
	uint64_t a_value = metric_of(&a->tally, *(enum metric *)order);
	uint64_t b_value = metric_of(&b->tally, *(enum metric *)order);

	return a->is_rest - b->is_rest ?: ORDER(b_value, a_value) ?: compare_places(&a->place, &b->place);
}

int split_gather(struct split *split, struct split_request request, enum metric order)
{
	const struct pass pass = {.types = LIBTRACE_RANGE,
				  .context = &request,
				  .visit = add_range,
				  .share = {sizeof(*split), begin, merge, release}};

	if (pass_gather(request.reader, pass, split))
		return -1;
	for (size_t i = 0; i < split->lists.count; i++) {
		struct part_list *list = split->lists.values[i];

		qsort_r(list->items, list->count, sizeof(struct split_part *), compare_parts, &order);
	}
	return 0;
}

struct part_list split_parts(const struct split *split, const struct tally *whole)
{
	const struct part_list *list = dictionary_find(&split->lists, &whole, sizeof(struct tally *));

	return list ? *list : (struct part_list){0};
}

void split_free(struct split *split)
{
	for (size_t i = 0; i < split->parts.count; i++) {
		struct split_part *part = split->parts.values[i];

		histogram_free(&part->tally.durations);
		free(part->thread_name);
	}
	for (size_t i = 0; i < split->lists.count; i++)
		free(((struct part_list *)split->lists.values[i])->items);
	dictionary_free(&split->parts);
	dictionary_free(&split->lists);
	dictionary_free(&split->sites);
}

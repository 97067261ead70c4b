#include "analysis/model/split.h"

#include "analysis/util/message.h"

#include <stdlib.h>

struct gathering {
	struct split *split;
	const struct summary *summary;
	struct libtrace_reader *reader;
};

struct part_key {
	const struct tally *whole;
	struct split_place place;
	uint64_t is_rest;
};

/* Equal texts share one address, so a site is one place in all processes. */
static const char *site_of(const struct gathering *gathering, const struct libtrace_event *range)
{
	struct dictionary *sites = &gathering->split->sites;
	const char *text = libtrace_site_name(gathering->reader, range->process, range->label->site) ?: "";

	return dictionary_key(sites, dictionary_get(sites, text, strlen(text)), NULL);
}

static struct split_place place_of(const struct gathering *gathering, const struct libtrace_event *range)
{
	switch (gathering->split->by) {
	case BY_THREAD:
		return (struct split_place){
			.process = range->process, .thread = range->thread, .tid = range->tid};
	case BY_PROCESS:
		return (struct split_place){.process = range->process};
	case BY_RANK:
		return (struct split_place){.rank = range->process->rank};
	default:
		return (struct split_place){.site = range->label->site ? site_of(gathering, range) : ""};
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

static void keep_thread_name(struct split_part *part, const char *name)
{
	if (part->thread_name && !strcmp(part->thread_name, name))
		return;
	free(part->thread_name);
	part->thread_name = text_copy(name);
}

static int add_range(const struct libtrace_event *range, void *context)
{
	const struct gathering *gathering = context;
	bool by_thread = gathering->split->by == BY_THREAD;
	struct split_part *part = range->label->memo;

	if (range->flags & (LIBTRACE_OPEN | LIBTRACE_CUT | LIBTRACE_FORWARDED))
		return 0;
	/* A label belongs to one process and one site, but threads share it. */
	if (!part || (by_thread && (part->is_rest || part->place.thread != range->thread))) {
		const struct tally *whole = part ? part->whole : summary_find(gathering->summary, range);

		if (!whole)
			return 0;
		part = part_for(gathering->split,
				(struct part_key){whole, place_of(gathering, range), false});
		range->label->memo = part;
	}
	if (by_thread)
		keep_thread_name(part, range->thread_name);
	histogram_add(&part->tally.durations, range->dur_ns);
	part->tally.self_ns += (uint64_t)range->self_ns;
	return 0;
}

void split_gather(struct split *split, enum split_by by, const struct summary *summary,
		  struct libtrace_reader *reader)
{
	*split = (struct split){.by = by,
				.parts = {.value_size = sizeof(struct split_part)},
				.lists = {.value_size = sizeof(struct part_list)}};
	if (libtrace_read(reader, LIBTRACE_RANGE, add_range, &(struct gathering){split, summary, reader}))
		fail("%s", libtrace_error(reader));
}

struct part_list split_parts(const struct split *split, const struct tally *whole)
{
	const struct part_list *list = dictionary_find(&split->lists, &whole, sizeof(struct tally *));

	return list ? *list : (struct part_list){0};
}

int compare_places(const struct split_place *a, const struct split_place *b)
{
	if (a->process != b->process)
		return a->process->index < b->process->index ? -1 : 1;
	if (a->site != b->site)
		return strcmp(a->site, b->site);
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->thread > b->thread) - (a->thread < b->thread);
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

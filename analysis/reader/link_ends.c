/*
 * Reads the ends of links, each with its range. A range's length is known only when it ends, so its ends wait
 * for that. If they are many, or their section ends first, they go on with a number for the range instead.
 */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/matching.h"
#include "analysis/reader/tasks.h"
#include "analysis/reader/wholeness.h"

#include <search.h>
#include <stdlib.h>

enum {
	WAITING_MAX = 256,
	NAMES_MAX_BYTES = 8 << 20,
	NAME_OVERHEAD_BYTES = 64
};

/* The first names, which no range has. */
enum {
	NO_NAME,
	TOO_MANY_NAMES,
	FIRST_NAME
};

struct name {
	const char *category; /* there is one copy of each */
	const char *text;
	uint32_t number;
	char copy[];
};

struct long_range {
	int64_t dur_ns; /* -1 if its end was never seen */
	uint8_t flags;
	bool has_failed;
};

struct awaited_range {
	uint32_t thread;
	int64_t ts_ns;
	size_t number;
};

struct scanner {
	struct chunk_reader *chunks;
	void *name_tree;
	struct name **names;
	size_t name_count;
	size_t name_bytes;
	struct long_range *long_ranges;
	size_t long_range_count;

	/* Of the process in hand. */
	struct matching *matching;
	struct party *party;
	end_taker *take;
	void *awaited; /* a tsearch() tree */
	size_t waiting_count;
	struct waiting_end {
		struct libtrace_link_end end;
		struct place place;
	} waiting[WAITING_MAX];
	struct wholeness wholeness;
};

static int out_of_memory(const struct scanner *scanner)
{
	return reader_fail(scanner->matching->reader, "out of memory");
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left;
	const struct name *b = right;

	return strcmp(a->text, b->text) ?: ORDER(a->category, b->category);
}

static struct name *name_for(struct scanner *scanner, const struct libtrace_label *label)
{
	static struct name too_many = {.number = TOO_MANY_NAMES};
	struct name key = {label->category, label->name, (uint32_t)(FIRST_NAME + scanner->name_count)};
	struct name **found = tfind(&key, &scanner->name_tree, compare_names);
	size_t size = strlen(label->name) + 1;
	struct name *name;

	if (found || scanner->name_bytes > NAMES_MAX_BYTES)
		return found ? *found : &too_many;
	name = ARRAY_GROW(scanner->names, scanner->name_count) ? malloc(sizeof(*name) + size) : NULL;
	if (!name)
		return NULL;
	*name = key;
	name->text = memcpy(name->copy, label->name, size);
	scanner->names[scanner->name_count++] = name;
	scanner->name_bytes += NAME_OVERHEAD_BYTES + size;
	return tsearch(name, &scanner->name_tree, compare_names) ? name : NULL;
}

static int compare_awaited(const void *left, const void *right)
{
	const struct awaited_range *a = left;
	const struct awaited_range *b = right;

	return ORDER(a->thread, b->thread) ?: ORDER(a->ts_ns, b->ts_ns);
}

static const struct awaited_range *await_range(struct scanner *scanner, const struct place *place)
{
	struct awaited_range key = {place->thread, place->range_ns, scanner->long_range_count};
	struct awaited_range **found = tfind(&key, &scanner->awaited, compare_awaited);
	struct awaited_range *range;

	if (found)
		return *found;
	range = ARRAY_GROW(scanner->long_ranges, scanner->long_range_count) ? malloc(sizeof(key)) : NULL;
	if (range)
		*range = key;
	if (!range || !tsearch(range, &scanner->awaited, compare_awaited)) {
		free(range);
		return NULL;
	}
	scanner->long_ranges[scanner->long_range_count++] = (struct long_range){-1, LIBTRACE_CUT, false};
	return range;
}

static int pass_on(struct scanner *scanner, const struct waiting_end *waiting)
{
	return scanner->take(scanner->matching, scanner->party, &waiting->end, &waiting->place);
}

static int stop_waiting(struct scanner *scanner)
{
	size_t count = scanner->waiting_count;

	scanner->waiting_count = 0;
	for (struct waiting_end *waiting = scanner->waiting; waiting < scanner->waiting + count; waiting++) {
		const struct awaited_range *range = await_range(scanner, &waiting->place);

		if (!range)
			return out_of_memory(scanner);
		waiting->place.ended_later = true;
		waiting->place.dur_ns = (int64_t)range->number;
		if (pass_on(scanner, waiting))
			return -1;
	}
	return 0;
}

static int take_end(struct scanner *scanner, const struct libtrace_event *event)
{
	const struct libtrace_link_end *end = libtrace_link_end_of(event);
	const struct libtrace_event *range = event->parent;
	struct waiting_end waiting = {*end,
				      {.ts_ns = event->ts_ns,
				       .range_ns = range ? range->ts_ns : event->ts_ns,
				       .trace = scanner->party->index,
				       .thread = event->thread,
				       .tid = event->tid,
				       .roles = (uint8_t)end->roles,
				       .is_kept = chunk_reader_keeps_end(scanner->chunks, event)}};

	if (!waiting.place.roles)
		return 0;
	wholeness_take_end(&scanner->wholeness, event->ts_ns);
	if (!range)
		return pass_on(scanner, &waiting);
	range->label->memo = range->label->memo ?: name_for(scanner, range->label);
	if (!range->label->memo)
		return out_of_memory(scanner);
	waiting.place.name = ((const struct name *)range->label->memo)->number;
	scanner->waiting[scanner->waiting_count++] = waiting;
	return scanner->waiting_count == WAITING_MAX ? stop_waiting(scanner) : 0;
}

static void settle_long_range(struct scanner *scanner, const struct libtrace_event *range)
{
	struct awaited_range key = {range->thread, range->ts_ns, 0};
	struct awaited_range **found = tfind(&key, &scanner->awaited, compare_awaited);
	struct awaited_range *awaited = found ? *found : NULL;

	if (!awaited)
		return;
	scanner->long_ranges[awaited->number] =
		(struct long_range){range->dur_ns, (uint8_t)range->flags, range_has_failed(range)};
	tdelete(&key, &scanner->awaited, compare_awaited);
	free(awaited);
}

/* Ends that came before the range began cannot be its own. */
static int take_range(struct scanner *scanner, const struct libtrace_event *range)
{
	size_t count = scanner->waiting_count;
	size_t left = count;

	wholeness_take_range(&scanner->wholeness, range);
	if (scanner->awaited)
		settle_long_range(scanner, range);
	while (left && scanner->waiting[left - 1].place.ts_ns >= range->ts_ns)
		left--;
	for (size_t i = left; i < count; i++) {
		struct waiting_end *waiting = &scanner->waiting[i];

		if (waiting->place.range_ns != range->ts_ns) {
			scanner->waiting[left++] = *waiting;
			continue;
		}
		waiting->place.dur_ns = range->dur_ns;
		waiting->place.flags = (uint8_t)range->flags;
		waiting->place.has_failed = range_has_failed(range);
		if (pass_on(scanner, waiting))
			return -1;
	}
	scanner->waiting_count = left;
	return 0;
}

static int take_event(const struct libtrace_event *event, void *context)
{
	struct scanner *scanner = context;

	/* Not every section ends with its thread's event. */
	if (scanner->waiting_count && scanner->waiting[0].place.thread != event->thread &&
	    stop_waiting(scanner))
		return -1;
	if (event->type == LIBTRACE_LINK_END)
		return take_end(scanner, event);
	if (event->type == LIBTRACE_RANGE)
		return event->flags & LIBTRACE_ASYNC ? 0 : take_range(scanner, event);
	wholeness_take_cut(&scanner->wholeness, (int64_t)scanner->chunks->decoder.section.cut_ns);
	return stop_waiting(scanner);
}

static int pass_on_node(struct scanner *scanner, const struct task_node *node, uint32_t role, uint64_t number)
{
	const struct time_filter *times = &scanner->party->trace->times;
	const struct name *name = name_for(scanner, node->label);
	struct waiting_end end = {
		{.type = LIBTRACE_LINK_TASK,
		 .roles = role,
		 .scope = LIBTRACE_TASK_RANGE_SCOPE,
		 .number = number},
		{.ts_ns = node->ts_ns,
		 .range_ns = node->ts_ns,
		 .dur_ns = node->end_ns - node->ts_ns,
		 .trace = scanner->party->index,
		 .thread = node->thread,
		 .tid = node->tid,
		 .name = name ? name->number : NO_NAME,
		 .roles = (uint8_t)role,
		 .is_kept = node->is_kept && node->ts_ns >= times->from_ns && node->ts_ns <= times->to_ns &&
			    (node->in_scope || !scanner->matching->reader->filters.inside.count)}};

	return name ? pass_on(scanner, &end) : out_of_memory(scanner);
}

/* A task's range says what made its task, so these ends are not recorded. */
static int pass_on_tasks(struct scanner *scanner, const struct tasks *tasks)
{
	for (size_t i = 0; tasks && i < tasks->range_count; i++) {
		const struct task_node *node = &tasks->ranges[i];

		if (node->parent && node->parent->task != node->task &&
		    (pass_on_node(scanner, node->parent, LIBTRACE_LINK_CAUSE, node->id) ||
		     pass_on_node(scanner, node, LIBTRACE_LINK_EFFECT, node->id)))
			return -1;
	}
	return 0;
}

int ends_scan(struct matching *matching, struct party *party, end_taker *take)
{
	struct scanner *scanner = matching->scanner;
	struct trace *trace = party->trace;
	int result = 0;

	scanner->matching = matching;
	scanner->party = party;
	scanner->take = take;
	scanner->wholeness = WHOLENESS_START;
	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (trace->chunks[i].kind == CHUNK_EVENTS)
			result = chunk_reader_decode(scanner->chunks, trace, &trace->chunks[i])
					 ?: stop_waiting(scanner);
	result = result ?: pass_on_tasks(scanner, trace->tasks);
	tdestroy(scanner->awaited, free);
	scanner->awaited = NULL;
	party->whole_since_ns = wholeness_judge(&scanner->wholeness, matching->reader, party->index);
	return result;
}

struct match_side side_at(const struct matching *matching, const struct place *place)
{
	const struct scanner *scanner = matching->scanner;
	struct long_range range = {place->dur_ns, place->flags, place->has_failed};
	const struct name *name = place->name < FIRST_NAME ? NULL : scanner->names[place->name - FIRST_NAME];
	const char *no_name = place->name == NO_NAME ? "" : "(too many names)";

	if (!place->roles)
		return (struct match_side){0};
	if (place->ended_later)
		range = scanner->long_ranges[place->dur_ns];
	return (struct match_side){{&matching->reader->traces[place->trace]->process, place->thread,
				    place->tid, place->ts_ns, name ? name->category : "",
				    name ? name->text : no_name, place->range_ns,
				    range.dur_ns < 0 ? place->ts_ns - place->range_ns : range.dur_ns},
				   range.flags,
				   place->roles,
				   range.has_failed,
				   place->is_kept};
}

struct scanner *scanner_new(void)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));
	struct chunk_reader *chunks = scanner ? chunk_reader_new() : NULL;

	if (!chunks) {
		free(scanner);
		return NULL;
	}
	chunks->decoder.types = LIBTRACE_RANGE | LIBTRACE_LINK_END | LIBTRACE_THREAD;
	chunks->is_unfiltered = true;
	chunks->on_event = take_event;
	chunks->context = scanner;
	scanner->chunks = chunks;
	return scanner;
}

static void keep(void *item)
{
	(void)item;
}

void scanner_free(struct scanner *scanner)
{
	if (!scanner)
		return;
	chunk_reader_free(scanner->chunks);
	tdestroy(scanner->name_tree, keep);
	for (size_t i = 0; i < scanner->name_count; i++)
		free(scanner->names[i]);
	free(scanner->names);
	free(scanner->long_ranges);
	free(scanner);
}

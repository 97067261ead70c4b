#include "analysis/model/split.h"

#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/util/memory.h"
#include "analysis/util/message.h"

#include <math.h>
#include <string.h>

enum {
	LATE_VALUES_MAX = 2000000
};

struct part_key {
	const struct tally *whole;
	struct split_place place;
	uint64_t is_rest;
};

/* Equal texts share one address, so a site is one place in all processes. */
static const char *shared_text(struct split *split, const char *text)
{
	const void *known =
		(split->parts.count < SPLIT_PARTS_MAX ? dictionary_get(&split->texts, text, strlen(text))
						      : dictionary_find(&split->texts, text, strlen(text)));

	/* No part has this text, and none can be added. */
	return known ? dictionary_key(&split->texts, known, NULL) : "";
}

static struct split_place value_of(struct split *split, const struct libtrace_event *range)
{
	struct libtrace_args arg;

	if (!libtrace_args_find(&arg, range, split->asked.key))
		return (struct split_place){0};
	if (arg.type == LIBTRACE_ARG_STRING)
		return (struct split_place){.arg_type = arg.type, .text = shared_text(split, arg.text)};
	/* What reads alike is one value. */
	if (arg.type == LIBTRACE_ARG_DOUBLE && isnan(arg.value.d))
		arg.value.d = NAN;
	if (arg.type == LIBTRACE_ARG_DOUBLE && fabs(arg.value.d) < 0x1p53 &&
	    arg.value.d == trunc(arg.value.d))
		return (struct split_place){.arg_type = LIBTRACE_ARG_SIGNED,
					    .arg_bits = (uint64_t)(int64_t)arg.value.d};
	if (arg.type == LIBTRACE_ARG_UNSIGNED && arg.value.u <= INT64_MAX)
		arg.type = LIBTRACE_ARG_SIGNED;
	return (struct split_place){.arg_type = arg.type, .arg_bits = arg.value.u};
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
	case BY_SITE:
		return (struct split_place){
			.text = shared_text(
				split,
				site ? libtrace_site_name(split->asked.reader, range->process, site) : "")};
	default:
		return value_of(split, range);
	}
}

static struct split_part *part_for(struct split *split, struct part_key key)
{
	struct split_part *part;

	if (split->parts.count >= SPLIT_PARTS_MAX && !dictionary_find(&split->parts, &key, sizeof(key))) {
		key = (struct part_key){.whole = key.whole, .is_rest = true};
		split->truncated = true;
	}
	part = dictionary_get(&split->parts, &key, sizeof(key));
	if (!part->whole)
		*part = (struct split_part){.place = key.place, .is_rest = key.is_rest, .whole = key.whole};
	return part;
}

/* NULL if the summary has counted no range of that name. */
static struct split_part *part_of(struct split *split, const struct libtrace_event *range)
{
	struct split_part *part = range->label->memo;
	enum split_by by = split->asked.by;
	const struct tally *whole;

	/* A label belongs to one process and one site, but threads and values share it. */
	if (part && by != BY_ARG &&
	    (by != BY_THREAD || (!part->is_rest && part->place.thread == range->thread)))
		return part;
	whole = part ? part->whole : summary_find(split->asked.summary, range);
	if (!whole)
		return NULL;
	return range->label->memo = part_for(split, (struct part_key){whole, place_of(split, range), false});
}

/*
 * Whether the range may hold others of its row, and got its value only when it ended. They must know that
 * value earlier, so another pass keeps the arguments of such ends.
 */
static bool has_late_value(const struct split *split, const struct libtrace_event *range,
			   const struct tally *whole)
{
	const char *key = split->asked.key;

	return split->asked.by == BY_ARG && range->encoded_sizes[1] && range->self_ns < range->dur_ns &&
	       total_ns(&whole->total) < whole->durations.total &&
	       memmem(range->encoded_args[1], range->encoded_sizes[1], key, strlen(key));
}

struct late_values {
	const struct split *split;
	struct dictionary ends;     /* each that differs, as a key */
	struct dictionary of_range; /* the address of one of those */
};

static int keep_late_value(const struct libtrace_event *range, void *context)
{
	struct late_values *late = context;
	const int64_t id[] = {(int64_t)range->process->index, range->thread, range->ts_ns};
	const struct tally *whole =
		range->encoded_sizes[1] ? summary_find(late->split->asked.summary, range) : NULL;

	if (whole && has_late_value(late->split, range, whole))
		*(void **)dictionary_get(&late->of_range, id, sizeof(id)) =
			dictionary_get(&late->ends, range->encoded_args[1], range->encoded_sizes[1]);
	return late->of_range.count > LATE_VALUES_MAX;
}

static struct total *total_of(const struct libtrace_event *range, void *share)
{
	struct split *split = share;
	const struct late_values *late = split->asked.late;
	const int64_t id[] = {(int64_t)range->process->index, range->thread, range->ts_ns};
	void *const *end = late ? dictionary_find(&late->of_range, id, sizeof(id)) : NULL;
	struct libtrace_event ended = *range;
	struct split_part *part;
	size_t size;

	if (end) {
		ended.encoded_args[1] = (const uint8_t *)dictionary_key(&late->ends, *end, &size);
		ended.encoded_sizes[1] = (uint32_t)size;
	}
	part = part_of(split, &ended);
	return part ? &part->tally.total : NULL;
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
	return (split->truncated && !split->in_order) || split->totals.needs_order ? PASS_TOO_MANY_ROWS : 0;
}

static int add_range(const struct libtrace_event *range, void *share)
{
	struct split *split = share;
	struct split_part *part = range->flags & RANGE_UNCOUNTED ? NULL : part_of(split, range);

	if (!part)
		return 0;
	if (split->asked.by == BY_THREAD)
		keep_thread_name(part, range->thread_name, range->ts_ns + range->dur_ns);
	split->has_late_value |= has_late_value(split, range, part->whole);
	tally_add_range(&part->tally, &split->totals, range);
	return check_size(split);
}

static void begin(void *share, const struct pass *pass)
{
	*(struct split *)share =
		(struct split){.asked = *(const struct split_request *)pass->context,
			       .in_order = pass->order == PASS_IN_ORDER,
			       .parts = {.value_size = sizeof(struct split_part)},
			       .lists = {.value_size = sizeof(struct part_list)},
			       .totals = TOTALS(total_of, share, pass->order == PASS_ANY_ORDER)};
}

static int merge(void *whole, void *share)
{
	struct split *into = whole;
	struct split *from = share;

	for (size_t i = 0; i < from->parts.count; i++) {
		struct split_part *part = from->parts.values[i];
		struct part_key key = {part->whole, part->place, part->is_rest};
		struct split_part *merged;

		if (key.place.text)
			key.place.text = shared_text(into, key.place.text);
		merged = part_for(into, key);
		if (part->thread_name)
			keep_thread_name(merged, part->thread_name, part->named_ns);
		tally_merge(&merged->tally, &part->tally);
	}
	into->has_late_value |= from->has_late_value;
	totals_merge(&into->totals, &from->totals);
	return check_size(into);
}

static void release(void *share)
{
	split_free(share);
}

static int compare_values(const struct split_place *a, const struct split_place *b)
{
	union {
		uint64_t bits;
		int64_t integer;
		double real;
	} left = {a->arg_bits}, right = {b->arg_bits};

	if (a->arg_type == LIBTRACE_ARG_DOUBLE && !isnan(left.real) && !isnan(right.real))
		return ORDER(left.real, right.real);
	if (a->arg_type == LIBTRACE_ARG_DOUBLE)
		return !!isnan(left.real) - !!isnan(right.real);
	return a->arg_type == LIBTRACE_ARG_SIGNED ? ORDER(left.integer, right.integer)
						  : ORDER(left.bits, right.bits);
}

static int compare_places(const struct split_place *a, const struct split_place *b)
{
	if (a->process != b->process)
		return ORDER(a->process->index, b->process->index);
	if (a->arg_type != b->arg_type)
		return ORDER(a->arg_type, b->arg_type);
	if (a->text != b->text)
		return a->arg_type ? strverscmp(a->text, b->text) : strcmp(a->text, b->text);
	return ORDER(a->rank, b->rank) ?: ORDER(a->thread, b->thread) ?: compare_values(a, b);
}

static int compare_parts(const void *left, const void *right, void *order)
{
	const struct split_part *a = *(struct split_part *const *)left;
	const struct split_part *b = *(struct split_part *const *)right;
	uint64_t a_value = metric_of(&a->tally, *(enum metric *)order);
	uint64_t b_value = metric_of(&b->tally, *(enum metric *)order);

	return a->is_rest - b->is_rest ?: ORDER(b_value, a_value) ?: compare_places(&a->place, &b->place);
}

/* A part whose ranges only enclosed others is empty. */
static void list_parts(struct split *split)
{
	for (size_t i = 0; i < split->parts.count; i++) {
		struct split_part *part = split->parts.values[i];
		struct part_list *list;

		if (!part->tally.durations.count)
			continue;
		list = dictionary_get(&split->lists, &part->whole, sizeof(struct tally *));
		*APPEND(list->items, list->count) = part;
		split->key_found |= part->place.arg_type;
	}
}

static int gather(struct split *split, struct split_request request)
{
	const struct pass pass = {.types = LIBTRACE_RANGE,
				  .context = &request,
				  .visit = add_range,
				  .share = {sizeof(*split), begin, merge, release}};

	return pass_gather(request.reader, pass, split);
}

static int gather_with_late_values(struct split *split, struct split_request request)
{
	struct late_values late = {.split = split, .of_range = {.value_size = sizeof(void *)}};
	int result = pass_in_order(request.reader, LIBTRACE_RANGE, keep_late_value, &late);

	if (result > 0)
		result = fail(
			"--by: more than %d recursive ranges get '%s' only when they end; --from and --to leave fewer",
			LATE_VALUES_MAX, request.key);
	if (!result) {
		split_free(split);
		request.late = &late;
		result = gather(split, request);
	}
	dictionary_free(&late.ends);
	dictionary_free(&late.of_range);
	return result;
}

int split_gather(struct split *split, struct split_request request, enum metric order)
{
	if (gather(split, request) || (split->has_late_value && gather_with_late_values(split, request)))
		return -1;
	totals_finish(&split->totals);
	list_parts(split);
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
	dictionary_free(&split->texts);
	totals_free(&split->totals);
}

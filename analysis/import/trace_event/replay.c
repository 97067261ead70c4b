/*
 * Nests the slices of each thread by their times.
 *
 * A reader knows an event by its thread and its start, but a file may give several the same. So the later
 * ones are moved on by a nanosecond each, whole: durations and self times stay exact. What is nested in what
 * is decided by the file's own times.
 */
#include "analysis/import/trace_event/writer.h"

#include <stdlib.h>

#define NEVER_NS INT64_MAX
#define FIRST_MADE_UP_ID (1ULL << 62)

enum {
	NESTING_MAX = 16384,
	/* A slice that crosses more open ones, or lies deeper than the above, becomes async. */
	CROSSED_MAX = 64,
	/* A start and a duration that were each rounded may end so much after the slice around them. */
	MICROSECOND_NS = 1000,
	ROUNDING_NS = 10,
	/* An event also gives way to the moved end of the one before it, as long as that does not add up. */
	DRIFT_MAX_NS = 100,
	WAITING_EFFECTS_MAX = 1024
};

struct open_slice {
	int64_t end_ns; /* as the file has it */
	int64_t written_end_ns;
	payload_place end_payload;
	uint64_t order;
	uint64_t end_order; /* 0 unless its end was an event of its own */
	size_t depth;
};

struct replayer {
	struct writer *writer;
	int64_t origin_ns; /* of the file's times, which must not be negative */
	uint64_t last_id;

	/* Of the thread in hand, as written. */
	int64_t last_start_ns;
	int64_t last_end_ns;
	size_t waiting_count;
	uint64_t waiting_effects[WAITING_EFFECTS_MAX];
	size_t open_count;
	struct open_slice open[NESTING_MAX]; /* the first to end comes last */
};

static int64_t later_of(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static void end_slice(struct replayer *replayer)
{
	const struct open_slice *slice = &replayer->open[--replayer->open_count];
	size_t later = replayer->open_count - slice->depth;
	struct written pop = {RECORD_POP, slice->depth, slice->written_end_ns, slice->end_payload, {0}};

	if (later) {
		pop.kind |= RECORD_ALONE;
		pop.ns = later_of(pop.ns, replayer->last_start_ns);
	}
	for (struct open_slice *other = replayer->open + replayer->open_count; later;) {
		if ((--other)->depth > slice->depth) {
			other->depth--;
			later--;
		}
	}
	writer_make_room(replayer->writer, replayer->last_start_ns);
	writer_put(replayer->writer, pop);
	replayer->last_end_ns = later_of(replayer->last_end_ns, pop.ns);
}

/* At a slice's last instant, a flow is still inside it, and so is what the file has before its end event. */
static bool is_over(const struct open_slice *slice, const struct item *item, int64_t ns)
{
	if (slice->end_ns != ns)
		return slice->end_ns < ns;
	if (item->shape == ITEM_CAUSE || item->shape == ITEM_EFFECT)
		return false;
	return item->order < slice->order || item->order > slice->end_order ||
	       item->number > slice->end_order || item->end_ns != ns_of_key(item->start);
}

static int64_t free_start(struct replayer *replayer, int64_t ns)
{
	if (replayer->last_end_ns - ns <= DRIFT_MAX_NS)
		ns = later_of(ns, replayer->last_end_ns);
	return replayer->last_start_ns = later_of(ns, replayer->last_start_ns + 1);
}

static void put_async(struct replayer *replayer, const struct item *item, int64_t ns, int64_t dur_ns)
{
	uint64_t id = (item->shape == ITEM_ASYNC ? item->number : 0) ?: ++replayer->last_id;

	/* No nested range is known by this time, so it need not be moved. */
	writer_put(replayer->writer, (struct written){RECORD_START, 0, ns, item->payload, {id}});
	if (!item->is_open)
		writer_put_stop(replayer->writer,
				(struct written){RECORD_STOP, 0, ns + dur_ns, item->end_payload, {id}},
				item->end_thread);
}

static bool is_rounding(int64_t start_ns, int64_t end_ns, int64_t outer_end_ns)
{
	bool is_coarse = !(start_ns % MICROSECOND_NS) && !(outer_end_ns % MICROSECOND_NS);

	return end_ns - outer_end_ns <= ROUNDING_NS ? end_ns - outer_end_ns <= outer_end_ns - start_ns
						    : is_coarse && end_ns - outer_end_ns == MICROSECOND_NS;
}

static void put_waiting_effects(struct replayer *replayer)
{
	for (size_t i = 0; i < replayer->waiting_count; i++)
		writer_put_link_end(replayer->writer,
				    later_of(replayer->last_start_ns, replayer->last_end_ns),
				    replayer->waiting_effects[i], LIBTRACE_LINK_EFFECT);
	replayer->waiting_count = 0;
}

static void put_slice(struct replayer *replayer, const struct item *item, int64_t ns, int64_t dur_ns)
{
	struct open_slice slice = {item->is_open ? NEVER_NS : ns + dur_ns,
				   0,
				   item->end_payload,
				   item->order,
				   item->number,
				   replayer->open_count};
	struct open_slice *top = replayer->open + replayer->open_count;
	struct open_slice *place = top;

	if (top > replayer->open && !slice.end_order && slice.end_ns > top[-1].end_ns &&
	    is_rounding(ns, slice.end_ns, top[-1].end_ns))
		slice.end_ns = top[-1].end_ns;
	while (place > replayer->open && place[-1].end_ns < slice.end_ns && top - place <= CROSSED_MAX)
		place--;
	if (top - place > CROSSED_MAX || replayer->open_count == NESTING_MAX)
		return put_async(replayer, item, ns, dur_ns);
	ns = free_start(replayer, ns);
	slice.written_end_ns = ns + dur_ns;
	memmove(place + 1, place, (size_t)(top - place) * sizeof(*place));
	*place = slice;
	replayer->open_count++;
	writer_put(replayer->writer, (struct written){RECORD_PUSH, slice.depth, ns, item->payload, {0}});
	replayer->last_end_ns = 0;
	put_waiting_effects(replayer);
}

static void put_point(struct replayer *replayer, unsigned kind, const struct item *item, int64_t ns)
{
	writer_put(replayer->writer, (struct written){kind,
						      replayer->open_count,
						      free_start(replayer, ns),
						      item->payload,
						      {kind == RECORD_STOP ? ++replayer->last_id : 0}});
}

static void put_flow_end(struct replayer *replayer, const struct item *item, int64_t ns)
{
	if (item->shape == ITEM_EFFECT_ON_NEXT && replayer->waiting_count < WAITING_EFFECTS_MAX)
		replayer->waiting_effects[replayer->waiting_count++] = item->number;
	else
		writer_put_link_end(replayer->writer, later_of(ns, replayer->last_start_ns), item->number,
				    item->shape == ITEM_CAUSE ? LIBTRACE_LINK_CAUSE : LIBTRACE_LINK_EFFECT);
}

static void put_item(struct replayer *replayer, const struct item *item)
{
	int64_t ns = ns_of_key(item->start) - replayer->origin_ns;
	int64_t dur_ns = item->end_ns - ns_of_key(item->start);

	while (replayer->open_count && is_over(&replayer->open[replayer->open_count - 1], item, ns))
		end_slice(replayer);
	writer_make_room(replayer->writer, replayer->last_start_ns);
	writer_note_time(replayer->writer, ns);
	if (item->is_open || item->shape == ITEM_ON_LANE)
		writer_note_time(replayer->writer, ns + dur_ns);
	switch (item->shape) {
	case ITEM_SLICE:
		return put_slice(replayer, item, ns, dur_ns);
	case ITEM_ASYNC:
		return put_async(replayer, item, ns, dur_ns);
	case ITEM_ON_LANE:
		return writer_put(replayer->writer,
				  (struct written){RECORD_SPAN,
						   0,
						   free_start(replayer, ns),
						   item->payload,
						   {item->end_thread, (uint64_t)ns, (uint64_t)dur_ns}});
	case ITEM_MARK:
		return put_point(replayer, RECORD_MARK, item, ns);
	case ITEM_COUNTER:
		return put_point(replayer, RECORD_COUNTER, item, ns);
	case ITEM_LONE_END:
		return put_point(replayer, RECORD_LABELLED_SURPLUS, item, ns);
	case ITEM_LONE_STOP:
		return put_point(replayer, RECORD_STOP, item, ns);
	default:
		return put_flow_end(replayer, item, ns);
	}
}

static void finish_thread(struct replayer *replayer)
{
	while (replayer->open_count && replayer->open[replayer->open_count - 1].end_ns != NEVER_NS)
		end_slice(replayer);
	if (replayer->waiting_count)
		writer_make_room(replayer->writer, replayer->last_start_ns);
	put_waiting_effects(replayer);
	replayer->open_count = 0;
	replayer->last_start_ns = -1;
	replayer->last_end_ns = 0;
}

int conversion_replay(struct conversion *conversion)
{
	struct replayer *replayer = calloc(1, sizeof(*replayer));
	struct writer *writer = replayer ? writer_new(conversion) : NULL;
	uint64_t track = UINT64_MAX;
	const struct item *item;

	if (!writer) {
		free(replayer);
		return reader_fail(conversion->import.reader, "out of memory");
	}
	replayer->writer = writer;
	replayer->origin_ns = conversion_origin_ns(conversion);
	replayer->last_id = FIRST_MADE_UP_ID;
	sorter_sort(&conversion->items);
	while (!writer_has_failed(writer) && (item = sorter_next(&conversion->items))) {
		if (item->track != track) {
			finish_thread(replayer);
			writer_begin_thread(writer, item->track);
		}
		track = item->track;
		put_item(replayer, item);
	}
	finish_thread(replayer);
	free(replayer);
	return writer_finish(writer) ?: conversion_check(conversion, &conversion->items);
}

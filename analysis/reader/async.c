#include "analysis/reader/async.h"

#include "analysis/reader/for_model.h"
#include "analysis/reader/scope.h"
#include "analysis/reader/tasks.h"
#include "analysis/util/search_tree.h"

#include <search.h>
#include <stdlib.h>

enum {
	/* Past this, the earlier half of the waiting ends go on without knowing what the next drain brings.
	 */
	WAITING_MAX_BYTES = 128 << 20,
	/* Past this, a start is reported as open at once, and a stop as unmatched. */
	HELD_MAX_BYTES = 128 << 20,
	/* How far two threads' times for one instant may differ. */
	SKEW_NS = 1000,
	/* A stop made in a pause has the pause's time, and a start may have slipped in just after that. */
	PAUSE_SKEW_NS = 10000000,
};

/* A copy of an event that outlives its chunk. */
struct held_end {
	struct libtrace_event event;
	struct label label;
	size_t bytes;
	bool is_enclosed;
	/* The range around it, which is shown if it never meets its other end. */
	const char *around_category;
	const char *around_name;
	const char *around_source;
	char data[];
};

struct waiting_end {
	int64_t ts_ns;
	uint64_t arrival;
	struct held_end *end;
};

/* A time in which records were dropped or overwritten. */
struct lack {
	int64_t from_ns;
	int64_t to_ns; /* once they are sorted: the latest of this one and the earlier ones */
};

static bool is_start(const struct held_end *end)
{
	return (end->label.kind & RECORD_KIND_MASK) == RECORD_START;
}

static int compare_ids(const void *left, const void *right)
{
	const struct held_end *a = left;
	const struct held_end *b = right;

	return ORDER(a->event.id, b->event.id) ?: ORDER(a->label.channel, b->label.channel);
}

static int compare_times(const void *left, const void *right)
{
	const struct waiting_end *a = left;
	const struct waiting_end *b = right;

	return ORDER(a->ts_ns, b->ts_ns) ?: ORDER(a->arrival, b->arrival);
}

/* Gives `copy`, whose texts are still the chunk's, texts of its own. */
static struct held_end *copy_end(struct held_end copy)
{
	const char **texts[] = {&copy.label.shown.name,  &copy.label.shown.source, &copy.label.suffixes,
				&copy.event.thread_name, &copy.around_name,        &copy.around_source};
	size_t args_bytes = copy.event.encoded_sizes[0];
	size_t sizes[COUNT_OF(texts)];
	struct held_end *end;
	char *at;

	copy.bytes = sizeof(copy) + args_bytes + copy.label.raw_bytes;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		copy.bytes += sizes[i] = **texts[i] ? strlen(*texts[i]) + 1 : 0;
	end = malloc(copy.bytes);
	if (!end)
		return NULL;
	at = end->data;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		*texts[i] = sizes[i] ? memcpy(at, *texts[i], sizes[i]) : "";
		at += sizes[i];
	}
	*end = copy;
	end->event.label = &end->label.shown;
	if (args_bytes)
		end->event.encoded_args[0] = memcpy(at, copy.event.encoded_args[0], args_bytes);
	if (copy.label.raw_bytes)
		end->label.raw = memcpy(at + args_bytes, copy.label.raw, copy.label.raw_bytes);
	return end;
}

/* `event` is made from `end`. */
static int deliver(struct async_matcher *matcher, const struct held_end *end, struct libtrace_event *event,
		   int64_t end_ns)
{
	event->dur_ns = event->self_ns = end_ns > event->ts_ns ? end_ns - event->ts_ns : 0;
	task_settle(event);
	if (!(matcher->types & event->type) || !event_is_kept(&matcher->trace->times, event) ||
	    !scope_keeps(matcher->trace, event, end->is_enclosed))
		return 0;
	return matcher->handler(event, matcher->context);
}

static void add_lack(int64_t from_ns, int64_t to_ns, uint64_t count, void *context)
{
	struct async_matcher *matcher = context;

	(void)count;
	if (ARRAY_GROW(matcher->lacks, matcher->lack_count))
		matcher->lacks[matcher->lack_count++] = (struct lack){from_ns, to_ns};
}

static int compare_lacks(const void *left, const void *right)
{
	return ORDER(((const struct lack *)left)->from_ns, ((const struct lack *)right)->from_ns);
}

static void find_lacks(struct async_matcher *matcher)
{
	const struct trace *trace = matcher->trace;

	matcher->lacks_found = true;
	reader_each_overwritten(trace->reader, trace->process.index, add_lack, matcher);
	reader_each_dropped(trace->reader, trace->process.index, add_lack, matcher);
	if (matcher->lacks)
		qsort(matcher->lacks, matcher->lack_count, sizeof(struct lack), compare_lacks);
	for (size_t i = 1; matcher->lacks && i < matcher->lack_count; i++)
		if (matcher->lacks[i].to_ns < matcher->lacks[i - 1].to_ns)
			matcher->lacks[i].to_ns = matcher->lacks[i - 1].to_ns;
}

/* Until when nothing is missing, from `ns` on. */
static int64_t whole_until(struct async_matcher *matcher, int64_t ns)
{
	size_t low = 0;

	if (!matcher->lacks_found)
		find_lacks(matcher);
	for (size_t high = matcher->lack_count; low < high;) {
		size_t middle = (low + high) / 2;

		if (matcher->lacks[middle].to_ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < matcher->lack_count ? matcher->lacks[low].from_ns : INT64_MAX;
}

/* Whether the channel's library has been seen to give an id out twice. */
static bool reuses_ids(struct async_matcher *matcher, const struct held_end *start)
{
	uint64_t mixed = (start->event.id ^ (uint64_t)start->label.channel << 56) * 0x9e3779b97f4a7c15ULL;
	uint64_t *recent = &matcher->recent_ids[(mixed >> 32) % COUNT_OF(matcher->recent_ids)];

	matcher->reuses_ids[start->label.channel] |= *recent == ~mixed;
	*recent = ~mixed;
	return matcher->reuses_ids[start->label.channel];
}

static int join(struct async_matcher *matcher, const struct held_end *start,
		const struct libtrace_event *stop)
{
	struct libtrace_event range = start->event;
	int64_t whole_until_ns = reuses_ids(matcher, start) ? whole_until(matcher, range.ts_ns) : INT64_MAX;

	/* Its own stop may be missing, and this one be a later range's. */
	if (whole_until_ns < stop->ts_ns) {
		range.flags |= LIBTRACE_CUT;
		return deliver(matcher, start, &range, whole_until_ns);
	}
	range.flags |= stop->flags;
	range.end_tid = stop->tid;
	range.encoded_args[1] = stop->encoded_args[0];
	range.encoded_sizes[1] = stop->encoded_sizes[0];
	return deliver(matcher, start, &range, stop->ts_ns);
}

static int deliver_lone(struct async_matcher *matcher, const struct held_end *end,
			struct libtrace_event event, int64_t end_ns)
{
	struct label label = {.shown = {end->around_category, end->around_name, end->around_source, 0, NULL},
			      .suffixes = ""};
	struct libtrace_event around = {.type = LIBTRACE_RANGE, .label = &label.shown};

	event.parent = end->around_category ? &around : NULL;
	return deliver(matcher, end, &event, end_ns);
}

static int report_unmatched(struct async_matcher *matcher, const struct held_end *end)
{
	struct libtrace_event event = end->event;

	matcher->unmatched++;
	event.type = LIBTRACE_UNMATCHED;
	return is_start(end) ? 0 : deliver_lone(matcher, end, event, event.ts_ns);
}

static int give_up_on(struct async_matcher *matcher, const struct held_end *end)
{
	const struct trace *trace = matcher->trace;
	struct libtrace_event range = end->event;

	/* A flight recorder may have overwritten the other end. */
	if (trace->overwritten_until_ns && (!is_start(end) || range.ts_ns <= trace->overwritten_until_ns))
		return 0;
	if (trace->began_late && !is_start(end))
		return 0;
	/* A start whose stop may lie in a damaged chunk is not known to be open. */
	if (!is_start(end) || atomic_load(&trace->damaged))
		return range.flags & LIBTRACE_CUT ? 0 : report_unmatched(matcher, end);
	range.flags |= LIBTRACE_OPEN;
	return deliver_lone(matcher, end, range, trace->process.last_ns);
}

static bool may_join(const struct held_end *start, const struct held_end *stop)
{
	int64_t skew_ns = stop->event.flags & LIBTRACE_CUT ? PAUSE_SKEW_NS : SKEW_NS;

	return is_start(start) && !is_start(stop) &&
	       stop->event.ts_ns + (start->event.thread == stop->event.thread ? 0 : skew_ns) >=
		       start->event.ts_ns;
}

static int give_up_and_free(struct async_matcher *matcher, struct held_end *end)
{
	int result = give_up_on(matcher, end);

	free(end);
	return result;
}

/* This and the next take `end` over. */
static int hold(struct async_matcher *matcher, struct held_end *end)
{
	if (matcher->held_bytes >= HELD_MAX_BYTES || !tsearch(end, &matcher->held, compare_ids))
		return give_up_and_free(matcher, end);
	matcher->held_bytes += end->bytes;
	return 0;
}

static int match(struct async_matcher *matcher, struct held_end *end)
{
	struct held_end **found = tfind(end, &matcher->held, compare_ids);
	struct held_end *held = found ? *found : NULL;
	const struct held_end *start = is_start(end) ? end : held;
	const struct held_end *stop = is_start(end) ? held : end;
	bool joined;
	int result;

	if (!held)
		return hold(matcher, end);
	joined = may_join(start, stop);
	if (!joined && stop == end)
		return give_up_and_free(matcher, end);
	result = joined ? join(matcher, start, &stop->event) : give_up_on(matcher, held);
	tdelete(held, &matcher->held, compare_ids);
	matcher->held_bytes -= held->bytes;
	free(held);
	if (!joined && !result)
		return hold(matcher, end);
	free(end);
	return result;
}

/* Matches the waiting ends up to `until_ns`, and at least `least` of them. */
static int release(struct async_matcher *matcher, int64_t until_ns, size_t least)
{
	struct waiting_end *waiting = matcher->waiting;
	size_t done = 0;
	int result = 0;

	if (!matcher->waiting_count)
		return 0;
	if (matcher->out_of_order)
		qsort(waiting, matcher->waiting_count, sizeof(*waiting), compare_times);
	matcher->out_of_order = false;
	while (!result && done < matcher->waiting_count &&
	       (done < least || waiting[done].ts_ns <= until_ns)) {
		matcher->waiting_bytes -= waiting[done].end->bytes;
		result = match(matcher, waiting[done++].end);
	}
	matcher->waiting_count -= done;
	memmove(waiting, waiting + done, matcher->waiting_count * sizeof(*waiting));
	return result;
}

int async_begin_chunk(struct async_matcher *matcher, int64_t drained_ns)
{
	int64_t settled_ns = matcher->drains_ns[1];

	if (drained_ns == matcher->drains_ns[0])
		return 0;
	matcher->drains_ns[1] = matcher->drains_ns[0];
	matcher->drains_ns[0] = drained_ns;
	return release(matcher, settled_ns, 0);
}

int async_add_end(struct async_matcher *matcher, const struct libtrace_event *event,
		  const struct libtrace_event *around, bool is_enclosed)
{
	struct held_end copy = {*event, *label_of(event), 0, is_enclosed, NULL, "", ""};
	struct held_end *end;

	if (around && matcher->types & LIBTRACE_UNMATCHED) {
		copy.around_category = around->label->category;
		copy.around_name = around->label->name;
		copy.around_source = around->label->source;
	}
	if (!ARRAY_GROW(matcher->waiting, matcher->waiting_count) || !(end = copy_end(copy)))
		return reader_fail(matcher->trace->reader, "out of memory");
	matcher->out_of_order |=
		matcher->waiting_count && matcher->waiting[matcher->waiting_count - 1].ts_ns > event->ts_ns;
	matcher->waiting[matcher->waiting_count++] =
		(struct waiting_end){event->ts_ns, matcher->arrivals++, end};
	matcher->waiting_bytes += end->bytes;
	return matcher->waiting_bytes < WAITING_MAX_BYTES
		       ? 0
		       : release(matcher, INT64_MIN, matcher->waiting_count / 2);
}

static void finish_end(void *end, void *context)
{
	struct async_matcher *matcher = context;

	matcher->result = matcher->result ?: give_up_on(matcher, end);
}

int async_finish(struct async_matcher *matcher, bool stopped)
{
	int result;

	matcher->result = stopped ? 0 : release(matcher, INT64_MAX, 0);
	if (!stopped)
		search_tree_walk(matcher->held, finish_end, matcher);
	result = matcher->result;
	while (matcher->waiting_count)
		free(matcher->waiting[--matcher->waiting_count].end);
	free(matcher->waiting);
	free(matcher->lacks);
	tdestroy(matcher->held, free);
	*matcher = (struct async_matcher){matcher->trace, matcher->types, matcher->handler, matcher->context,
					  .unmatched = matcher->unmatched};
	return result;
}

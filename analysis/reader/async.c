#include "analysis/reader/async.h"

#include <search.h>
#include <stdlib.h>

enum {
	/* Past this, a start is reported as open at once, and a stop as unmatched. */
	HELD_MAX_BYTES = 128 << 20,
	/* How far two threads' times for one instant may differ. */
	SKEW_NS = 1000,
};

/* A copy of an event that outlives its chunk. */
struct held_end {
	struct libtrace_event event;
	struct label label;
	size_t bytes;
	char data[];
};

static bool is_start(const struct libtrace_event *event)
{
	return (label_of(event)->kind & RECORD_KIND_MASK) == RECORD_START;
}

static int compare_ends(const void *left, const void *right)
{
	const struct libtrace_event *a = left;
	const struct libtrace_event *b = right;

	return ORDER(a->id, b->id) ?: ORDER(label_of(a)->channel, label_of(b)->channel);
}

static struct held_end *copy_end(const struct libtrace_event *event)
{
	struct held_end copy = {*event, *label_of(event), sizeof(copy) + event->encoded_sizes[0]};
	const char **texts[] = {&copy.label.shown.name, &copy.label.shown.source, &copy.label.suffixes,
				&copy.event.thread_name};
	struct held_end *end;
	char *at;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		copy.bytes += strlen(*texts[i]) + 1;
	end = malloc(copy.bytes);
	if (!end)
		return NULL;
	at = end->data;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		*texts[i] = strcpy(at, *texts[i]);
		at += strlen(at) + 1;
	}
	*end = copy;
	end->event.label = &end->label.shown;
	if (event->encoded_sizes[0])
		end->event.encoded_args[0] = memcpy(at, event->encoded_args[0], event->encoded_sizes[0]);
	return end;
}

static int deliver(struct async_matcher *matcher, struct libtrace_event *range, int64_t end_ns)
{
	range->dur_ns = range->self_ns = end_ns > range->ts_ns ? end_ns - range->ts_ns : 0;
	return event_is_kept(&matcher->trace->times, range) ? matcher->handler(range, matcher->context) : 0;
}

static int join(struct async_matcher *matcher, struct libtrace_event range, const struct libtrace_event *stop)
{
	range.flags |= stop->flags;
	range.end_tid = stop->tid;
	range.encoded_args[1] = stop->encoded_args[0];
	range.encoded_sizes[1] = stop->encoded_sizes[0];
	return deliver(matcher, &range, stop->ts_ns);
}

static int give_up_on(struct async_matcher *matcher, struct libtrace_event end)
{
	const struct trace *trace = matcher->trace;

	/* A flight recorder may have overwritten the other end. */
	if (trace->overwritten_until_ns && (!is_start(&end) || end.ts_ns <= trace->overwritten_until_ns))
		return 0;
	/* A start whose stop may lie in a damaged chunk is not known to be open. */
	if (!is_start(&end) || atomic_load(&trace->damaged)) {
		matcher->unmatched += !(end.flags & LIBTRACE_CUT);
		return 0;
	}
	end.flags |= LIBTRACE_OPEN;
	return deliver(matcher, &end, trace->process.last_ns);
}

static bool may_join(const struct libtrace_event *start, const struct libtrace_event *stop)
{
	return stop->ts_ns + (start->thread == stop->thread ? 0 : SKEW_NS) >= start->ts_ns;
}

static int hold(struct async_matcher *matcher, const struct libtrace_event *event)
{
	struct held_end *end = matcher->held_bytes < HELD_MAX_BYTES ? copy_end(event) : NULL;

	if (!end || !tsearch(end, &matcher->held, compare_ends)) {
		free(end);
		return give_up_on(matcher, *event);
	}
	matcher->held_bytes += end->bytes;
	return 0;
}

int async_add_end(struct async_matcher *matcher, const struct libtrace_event *end)
{
	struct held_end **found = tfind(end, &matcher->held, compare_ends);
	struct held_end *held = found ? *found : NULL;
	const struct libtrace_event *start;
	const struct libtrace_event *stop;
	bool joined;
	int result;

	if (!held)
		return hold(matcher, end);
	start = is_start(end) ? end : &held->event;
	stop = is_start(end) ? &held->event : end;
	joined = is_start(start) && !is_start(stop) && may_join(start, stop);
	if (!joined && stop == end)
		return give_up_on(matcher, *end);
	result = joined ? join(matcher, *start, stop) : give_up_on(matcher, held->event);
	tdelete(held, &matcher->held, compare_ends);
	matcher->held_bytes -= held->bytes;
	free(held);
	return joined || result ? result : hold(matcher, end);
}

static void finish_end(const void *node, VISIT visit, void *context)
{
	struct async_matcher *matcher = context;

	if ((visit == postorder || visit == leaf) && !matcher->result)
		matcher->result = give_up_on(matcher, (*(struct held_end *const *)node)->event);
}

int async_finish(struct async_matcher *matcher, bool stopped)
{
	matcher->result = 0;
	if (!stopped)
		twalk_r(matcher->held, finish_end, matcher);
	tdestroy(matcher->held, free);
	matcher->held = NULL;
	matcher->held_bytes = 0;
	return matcher->result;
}

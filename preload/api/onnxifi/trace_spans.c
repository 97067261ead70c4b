/* Turns a backend's events, which come in any order, into spans. */
#include "common/sort.h"
#include "preload/api/onnxifi/trace_list.h"
#include "preload/record/event.h"

/* What pairing leaves in `type`. */
enum {
	TYPE_WHOLE = 'X',
	TYPE_USED = 0
};

static bool is_after(const struct traced_event *one, const struct traced_event *other)
{
	return one->time != other->time ? one->time > other->time : one->index > other->index;
}

DEFINE_SORT(sort_by_time, struct traced_event, is_after)

/* An async pair may end on another lane. */
static bool may_open(const struct traced_event *begin, const struct traced_event *end, bool by_name)
{
	return (end->type == 'E' ? begin->type == 'B' && begin->lane == end->lane : begin->type == 'b') &&
	       (!by_name || !strcmp(begin->name, end->name));
}

/* `E` closes the newest that fits. Async pairs come without their ids, so `e` closes the oldest. */
static struct traced_event *take_open(struct traced_event **open, const struct traced_event *end,
				      bool by_name)
{
	struct traced_event **found = NULL;
	struct traced_event *begin;

	for (; *open && !(found && end->type == 'E'); open = &(*open)->next_open)
		if (may_open(*open, end, by_name))
			found = open;
	if (!found)
		return NULL;
	begin = *found;
	*found = begin->next_open;
	return begin;
}

static struct traced_event *begin_of(struct traced_event **open, struct traced_event *end,
				     const struct traced_event *limit)
{
	struct traced_event *begin = take_open(open, end, true);

	/* Within one tick, an end may be listed before its begin. */
	for (struct traced_event *next = end + 1; !begin && next < limit && next->time == end->time; next++)
		if (may_open(next, end, true))
			begin = next;
	return begin || end->type == 'e' ? begin : take_open(open, end, false);
}

static void pair(struct traced_event *events, size_t count)
{
	struct traced_event *open = NULL;

	for (struct traced_event *event = events; event < events + count; event++) {
		struct traced_event *begin;

		if (event->type == 'B' || event->type == 'b') {
			event->next_open = open;
			open = event;
		} else if ((event->type == 'E' || event->type == 'e') &&
			   (begin = begin_of(&open, event, events + count))) {
			begin->duration = event->time - begin->time;
			begin->type = TYPE_WHOLE;
			event->type = TYPE_USED;
		}
	}
}

static void record_span(const struct traced_event *event, uint8_t channel, uint64_t inference,
			uint64_t graph_number)
{
	const struct arg args[] = {arg_unsigned("run", inference), arg_unsigned("graph_number", graph_number),
				   arg_unsigned("lane", event->lane), arg_bool("instant", true)};
	struct entry entry = entry_named(RECORD_SPAN, channel, NULL, event->name);

	entry.owner_category = CATEGORY_ONNXIFI;
	entry.values[0] = event->lane;
	entry.values[1] = event->time;
	entry.values[2] = event->duration;
	entry.args = args;
	entry.arg_count = COUNT_OF(args) - (event->type != 'I');
	event_record(&entry);
}

void trace_spans_record(struct list_copy *copy, uint8_t channel, uint64_t inference, uint64_t graph_number)
{
	uint64_t lost = 0;

	sort_by_time(copy->events, copy->count);
	pair(copy->events, copy->count);
	for (const struct traced_event *event = copy->events; event < copy->events + copy->count; event++) {
		if (event->type == TYPE_WHOLE || event->type == 'I')
			record_span(event, channel, inference, graph_number);
		else
			lost += event->type != TYPE_USED && event->type != 'M';
	}
	if (lost)
		capture_count_dropped(lost);
}

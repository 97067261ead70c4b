#include "analysis/export/lanes.h"

#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/model/time_order.h"
#include "analysis/util/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
	WAITING_MAX_BYTES = 16 << 20,
	NESTING_MAX = 32,
	/* Above every real tid, and every pid that the timeline makes up. */
	FIRST_ROW_TID = 1 << 23
};

struct lane_row {
	uint32_t tid;
	uint64_t inference;
	struct open_ends open;
	int64_t latest_ns;
	int64_t closed_until_ns; /* earlier batches lie before this, in shapes now forgotten */
};

struct lane {
	const struct libtrace_process *process;
	uint64_t number;
	struct lane_row *rows;
	size_t row_count;
};

struct lane_event {
	struct lane *lane;
	uint64_t inference;
	int64_t start_ns;
	int64_t end_ns;
	void *data;
};

static int compare_events(const void *left, const void *right)
{
	const struct lane_event *a = left;
	const struct lane_event *b = right;

	return INTERVAL_ORDER(a, b);
}

static bool fits(struct lane_row *row, const struct lane_event *event)
{
	while (open_ends_try_leave(&row->open, event->start_ns))
		continue;
	if (!row->open.depth)
		return event->start_ns >= row->closed_until_ns;
	return row->inference == event->inference && open_ends_admit(&row->open, event->end_ns);
}

static struct lane_row *add_row(struct lanes *lanes, struct lane *lane)
{
	struct lane_row *row = APPEND(lane->rows, lane->row_count);
	char name[64];
	int size = snprintf(name, sizeof(name), "backend lane %" PRIu64, lane->number);

	if (lane->row_count > 1)
		snprintf(name + size, sizeof(name) - (size_t)size, " (%zu)", lane->row_count);
	row->open = (struct open_ends){allocate(NESTING_MAX, sizeof(int64_t)), NESTING_MAX, 0};
	row->tid = FIRST_ROW_TID + lanes->row_count++;
	timeline_note_thread(
		lanes->timeline,
		&(struct libtrace_event){.process = lane->process, .tid = row->tid, .thread_name = name});
	return row;
}

/* A row on which its inference is under way is the best; then the first that is free. */
static struct lane_row *row_for(struct lanes *lanes, const struct lane_event *event)
{
	struct lane *lane = event->lane;
	struct lane_row *vacant = NULL;

	for (size_t i = 0; i < lane->row_count; i++) {
		if (!fits(&lane->rows[i], event))
			continue;
		if (lane->rows[i].open.depth)
			return &lane->rows[i];
		vacant = vacant ?: &lane->rows[i];
	}
	return vacant ?: add_row(lanes, lane);
}

static void close_rows(struct lane *lane)
{
	for (size_t i = 0; i < lane->row_count; i++) {
		lane->rows[i].open.depth = 0;
		lane->rows[i].closed_until_ns = lane->rows[i].latest_ns;
	}
}

static void write_batch(struct lanes *lanes)
{
	SORT(lanes->waiting, lanes->waiting_count, compare_events);
	for (size_t i = 0; i < lanes->waiting_count; i++) {
		const struct lane_event *event = &lanes->waiting[i];
		struct lane_row *row = row_for(lanes, event);

		row->inference = event->inference;
		open_ends_enter(&row->open, event->end_ns);
		if (event->end_ns > row->latest_ns)
			row->latest_ns = event->end_ns;
		lanes->write(row->tid, event->data, lanes->context);
		free(event->data);
	}
	for (size_t i = 0; i < lanes->lanes.count; i++)
		close_rows(lanes->lanes.values[i]);
	free(lanes->waiting);
	lanes->waiting = NULL;
	lanes->waiting_count = lanes->waiting_bytes = 0;
}

void lanes_add(struct lanes *lanes, const struct libtrace_event *event, const void *data, size_t size)
{
	const uint64_t key[] = {event->process->index, event->id};
	int64_t start_ns = timeline_ns(lanes->timeline, event);
	uint64_t inference = integer_arg(event, "run");
	struct lane *lane;

	/* A batch ends between inferences, so that the events of each nest, unless one is huge. */
	if (lanes->waiting_bytes > WAITING_MAX_BYTES &&
	    (inference != lanes->waiting[lanes->waiting_count - 1].inference ||
	     lanes->waiting_bytes / 2 > WAITING_MAX_BYTES))
		write_batch(lanes);
	lanes->lanes.value_size = sizeof(*lane);
	lane = dictionary_get(&lanes->lanes, key, sizeof(key));
	lane->process = event->process;
	lane->number = event->id;
	*APPEND(lanes->waiting, lanes->waiting_count) = (struct lane_event){
		lane, inference, start_ns, start_ns + event->dur_ns, memcpy(allocate(1, size), data, size)};
	lanes->waiting_bytes += sizeof(struct lane_event) + size;
}

void lanes_finish(struct lanes *lanes)
{
	write_batch(lanes);
	for (size_t i = 0; i < lanes->lanes.count; i++) {
		struct lane *lane = lanes->lanes.values[i];

		for (size_t row = 0; row < lane->row_count; row++)
			free(lane->rows[row].open.ends_ns);
		free(lane->rows);
	}
	dictionary_free(&lanes->lanes);
}

#include "analysis/export/crowding.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <string.h>

enum {
	/* Perfetto takes some 750 bytes a slice, and a browser gives it about 2 GB. */
	BROWSER_MAX_EVENTS = 2000000,
	WINDOW_EVENTS = BROWSER_MAX_EVENTS / 2
};

static void widen_slots(struct crowding *crowding)
{
	for (size_t i = 0; i < CROWDING_SLOTS / 2; i++)
		crowding->counts[i] = crowding->counts[2 * i] + crowding->counts[2 * i + 1];
	memset(crowding->counts + CROWDING_SLOTS / 2, 0, sizeof(crowding->counts) / 2);
	crowding->shift++;
}

void crowding_add(struct crowding *crowding, const struct libtrace_event *event)
{
	const struct libtrace_process *process = event->process;
	int64_t origin_ns =
		process->from_ns > process->run_first_ns ? process->from_ns : process->run_first_ns;
	uint64_t us = event->ts_ns > origin_ns ? ((uint64_t)event->ts_ns - (uint64_t)origin_ns) / 1000 : 0;

	crowding->origin_us = (origin_ns - process->run_first_ns) / 1000;
	while (us >> crowding->shift >= CROWDING_SLOTS)
		widen_slots(crowding);
	crowding->counts[us >> crowding->shift]++;
	crowding->total++;
}

static double slot_seconds(const struct crowding *crowding, uint64_t slot)
{
	return ((double)crowding->origin_us + (double)(slot << crowding->shift)) / 1e6;
}

void crowding_warn(const struct crowding *crowding)
{
	size_t first = 0;
	size_t end;
	uint64_t count;

	if (crowding->total <= BROWSER_MAX_EVENTS)
		return;
	while (!crowding->counts[first])
		first++;
	count = crowding->counts[first];
	for (end = first + 1; end < CROWDING_SLOTS && count + crowding->counts[end] <= WINDOW_EVENTS; end++)
		count += crowding->counts[end];
	warn("%s events are more than a browser can open; a window such as --from %.6fs --to %.6fs has about %s",
	     human_count(crowding->total).text, slot_seconds(crowding, first), slot_seconds(crowding, end),
	     human_count(count).text);
}

#include "backend/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Losing the processor between the two readings makes it too small, so the greatest of a few is taken. */
static uint64_t epoch_offset(void)
{
	uint64_t greatest = 0;

	for (int i = 0; i < 4; i++) {
		uint64_t wall = nanoseconds(CLOCK_REALTIME);
		uint64_t offset = wall - nanoseconds(CLOCK_MONOTONIC);

		greatest = offset > greatest ? offset : greatest;
	}
	return greatest;
}

struct trace trace_begin(struct trace_list *list, size_t capacity)
{
	if (!list)
		return (struct trace){0};
	*list = (struct trace_list){.events = calloc(capacity, sizeof(struct trace_event *))};
	return (struct trace){list->events ? list : NULL, epoch_offset()};
}

uint64_t trace_now(const struct trace *trace)
{
	return trace->list ? (nanoseconds(CLOCK_MONOTONIC) + trace->epoch_offset_ns) / 1000 : 0;
}

void trace_add(struct trace *trace, const char *name, char type, uint64_t timestamp_us)
{
	uint64_t duration_us = type == 'X' ? trace_now(trace) - timestamp_us : 0;
	struct trace_event *event = trace->list ? malloc(sizeof(*event)) : NULL;

	if (!event)
		return;
	*event = (struct trace_event){.type = type, .timestamp_us = timestamp_us, .duration_us = duration_us};
	snprintf(event->name, sizeof(event->name), "%s", name);
	trace->list->events[trace->list->count++] = event;
}

/* Like Glow's, this leaves the list's fields as they were. */
int32_t trace_release(struct trace_list *list)
{
	if (!list)
		return STATUS_INVALID_POINTER;
	for (uint64_t i = 0; i < list->count; i++)
		free(list->events[i]);
	free(list->events);
	return STATUS_SUCCESS;
}

/*
 * The async range "inference". It starts when a graph is submitted, and the backend answers with an event
 * that will fire. Nothing calls us when it does, so the range stops at the first call, on any thread, that
 * shows the event fired: a wait or a query. Unless that call blocked, the duration is only an upper bound.
 */
#pragma once

#include "preload/api/onnxifi/backend_events.h"

/* A call to onnxRunGraph or onnxSetIOAndRunGraph that has returned. */
struct submission {
	struct library *library;
	const void *site;
	uint64_t tick; /* from before the backend was called */
	onnxifi_handle graph;
	const char *inputs;
	struct backend_list *list;
	int32_t status;
	const struct onnxifi_fence *fence; /* NULL unless it holds an event to follow */
};

void inference_submitted(const struct submission *submission);

/* Before a wait. The result is for inference_waited(); it is 0 if no inference in flight has this event. */
uint64_t inference_wait_begins(const struct library *library, onnxifi_handle event);
/* After a wait that showed the event fired. */
void inference_waited(struct library *library, onnxifi_handle event, int32_t status, uint64_t began_ns);
/* After a query that showed it. */
void inference_polled(struct library *library, onnxifi_handle event);
/* Before the event is released. */
void inference_event_releasing(struct library *library, onnxifi_handle event);

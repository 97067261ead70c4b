/* The async range "inference": from a run's submission to the first call that shows its fence fired. */
#pragma once

#include "abi/onnxifi.h"
#include "preload/api/onnxifi/backend_events.h"

/* A run call that has returned. */
struct submission {
	struct library *library;
	const void *site;
	uint64_t tick; /* from inference_tick(), before the backend was called */
	onnxifi_handle graph;
	const char *inputs;
	struct backend_list *list;
	int32_t status;
	bool accepted;
	const struct onnxifi_fence *fence; /* NULL unless it holds an event to follow */
};

uint64_t inference_tick(void);
void inference_submitted(const struct submission *submission);

/* Before a wait. The result is for inference_waited(); it is 0 if no run in flight has this event. */
uint64_t inference_wait_begins(const struct library *library, onnxifi_handle event);
/* After a wait that showed the event fired. */
void inference_waited(struct library *library, onnxifi_handle event, int32_t status, uint64_t began_ns);
/* After a query that showed it. */
void inference_polled(struct library *library, onnxifi_handle event);
/* Before the release, since another thread may get the same address as soon as that is done. */
void inference_event_releasing(struct library *library, onnxifi_handle event);

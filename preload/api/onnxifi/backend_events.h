/* Follows the trace list of a run, and records what the backend puts in it. Each call keeps errno. */
#pragma once

#include "preload/hook/library.h"

#include <stdbool.h>

/* One run's list. The calls that take one accept NULL. */
struct backend_list;

/* Before onnxSetIOAndRunGraph. May put a list of ours in the slot. NULL if there is nothing to follow. */
struct backend_list *backend_events_prepare(struct library *library, uintptr_t *list_slot);

/* After it. A run that was not accepted needs no other call. */
void backend_events_submitted(struct backend_list *list, bool accepted, uint64_t run, uint64_t graph_number);

/*
 * Once for each accepted run: when its event is seen to have fired, or before an unseen event is released.
 * `event` is 0 if the backend must not be asked about it.
 */
void backend_events_finish(struct backend_list *list, bool fired, onnxifi_handle event);

/* On entry to onnxReleaseTraceEvents. */
void backend_events_before_release(struct library *library, uintptr_t address);

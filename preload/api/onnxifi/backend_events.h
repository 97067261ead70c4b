/*
 * A backend may fill a trace list with its own events, some time before an inference's event fires. The list
 * is the program's or, with LIBTRACE_BACKEND_EVENTS, one that we supply. It is copied once: when the event is
 * seen to have fired, or else before the program releases or reuses the list. Each call here keeps errno.
 */
#pragma once

#include "preload/hook/library.h"

/* One inference's list. The calls that take one accept NULL. */
struct backend_list;

/* Before onnxSetIOAndRunGraph. May put a list of ours in the slot. NULL if there is nothing to follow. */
struct backend_list *backend_events_prepare(struct library *library, uintptr_t *list_slot);

/* After it. An inference that was not accepted needs no other call. */
void backend_events_submitted(struct backend_list *list, bool accepted, uint64_t inference,
			      uint64_t graph_number);

/*
 * Once for each accepted inference: when its event is seen to have fired, or before an unseen event is
 * released. `event` is 0 if the backend must not be asked about it.
 */
void backend_events_finish(struct backend_list *list, bool fired, onnxifi_handle event);

/* On entry to onnxReleaseTraceEvents. */
void backend_events_before_release(uintptr_t address);

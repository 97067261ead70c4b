/* Steers and watches running processes through the first block of their ring files. */
#pragma once

#include "format/control.h"
#include "libtrace/reader.h"

enum control_outcome {
	OUTCOME_ANSWERED,
	OUTCOME_NOTED, /* it answered a snapshot, but has no flight recorder to save */
	OUTCOME_ENDED,
	OUTCOME_DEAD,
	OUTCOME_DENIED,
	OUTCOME_NO_RINGS,
	OUTCOME_STOPPED,
	OUTCOME_SILENT,
};

/*
 * Asks all of the reader's processes at once, and fills in an outcome for each. `request` is CONTROL_PAUSE,
 * CONTROL_RESUME or CONTROL_SNAPSHOT.
 */
int control_request(struct libtrace_reader *reader, unsigned request, uint64_t timeout_ns,
		    enum control_outcome *outcomes);

struct process_state {
	bool paused;
	int64_t now_ns; /* on the process's clock; its last event if it has ended */
};

/* Needs only the right to read. */
struct process_state control_state(const struct libtrace_reader *reader, size_t process);

/* So that the cost of a read does not grow with the capture. */
#define ASYNC_LOOK_BACK_NS 10000000000LL

/*
 * Later reads keep only what overlaps this window, and open ranges last until its end. They may miss an
 * async range that began more than ASYNC_LOOK_BACK_NS before it.
 */
void control_watch(struct libtrace_reader *reader, size_t process, int64_t from_ns, int64_t now_ns);

/* What particular writers mean by an event: metadata, and the ways of profilers and of our own export.
 */
#pragma once

#include "analysis/import/trace_event/conversion.h"

/* What our export had to write as arguments and categories. */
struct own_meaning {
	uint8_t record_flags;
	bool is_open;
	bool is_folded;
	bool is_on_lane;
	bool has_end_args; /* some mean something only on a range's end */
	uint64_t async_id; /* of an inference or a task's range, by which others refer to it */
	char domain[IMPORTED_SOURCE_BYTES + 1];
};

/* Removes the arguments that stand for something else, and adds those that tie an event to its task. */
void take_own_args(struct conversion *conversion, struct json_event *event, struct own_meaning *own);
/* Whether it is there only for a viewer's sake, and tells nothing of the program. */
bool is_decoration(const struct conversion *conversion, const struct json_event *event);
int take_metadata(struct conversion *conversion, const struct json_event *event);

/* Some writers put in a name what differs from step to step, or from run to run, so that nothing adds up. */
#pragma once

#include "analysis/import/trace_event/conversion.h"

/* Moves that out of the name. It stores the module of a Python function in `domain`. */
void settle_name(struct json_event *event, char domain[IMPORTED_SOURCE_BYTES + 1]);

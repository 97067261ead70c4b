/*
 * LIBTRACE_TRIGGER. The encoder tells us of each range that outlasts the threshold, and of each end of an
 * async range. For one with the trigger's name, we save the time around it from the flight recorder, and then
 * keep quiet for a while. All of it runs under the drain lock, or at start-up.
 */
#pragma once

#include "collector/flight.h"
#include "common/name_pattern.h"

struct trigger {
	const char *name; /* empty if there is no trigger */
	struct name_pattern pattern;
	uint64_t threshold_ns;
	struct flight *flight;
	const struct encoder *encoder;
	uint64_t quiet_until_ns;
	uint64_t suppressed;
	uint32_t fired;
	bool name_occurred;
};

void trigger_start(struct trigger *trigger, struct flight *flight, struct encoder *encoder);
/* Once a drain has encoded every ring. */
void trigger_judge_async(struct trigger *trigger);
/* At the final drain: notes the counts, and says so if the name never occurred. */
void trigger_end(struct trigger *trigger);

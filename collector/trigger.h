/* Judges LIBTRACE_TRIGGER as records are encoded, and takes a snapshot around each slow range. */
#pragma once

#include "collector/async_ends.h"

struct trigger {
	const char *name; /* empty if there is no trigger */
	struct halves halves;
	uint64_t quiet_until_ns;
	uint64_t suppressed;
	uint32_t fired;
	bool name_occurred;
};

/* Has the capture's encoder report to us, if the settings call for it. */
void trigger_start(void);
/* At the final drain: notes the counts, and says so if the name never occurred. */
void trigger_end(void);

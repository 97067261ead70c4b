/* A private copy of what a ring file holds, whether its process is dead or still writing. */
#pragma once

#include "analysis/reader/internal.h"

struct block_copy {
	uint32_t thread;
	uint32_t sequence;
	uint32_t tid;
	uint32_t used;
	bool sealed;
	struct ring_position consumed;
	uint64_t unrecorded_tick;
	uint8_t *bytes;
};

struct ring_copy {
	struct process_page page;
	bool live;
	struct block_copy *blocks; /* by thread, then sequence */
	size_t block_count;
};

/* Looks beside the trace, then where the process said. NULL if the trace's rings are in neither place. */
struct ring_copy *rings_copy(struct trace *trace);
void rings_free(struct ring_copy *rings);

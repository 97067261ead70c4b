/* Reads the process's counters into a ring of the collector's own. Under the drain lock, or at start-up. */
#pragma once

#include "runtime/capture.h"

struct process_counters {
	uint64_t categories;
	uint64_t interval_ns; /* 0 if nothing is read */
	uint64_t peak_bytes;
	uint64_t first_usage_bytes; /* getrusage()'s peak at the first reading */
	struct buffer text;
	struct ring ring;
	/* Held, because a descriptor opened later could take a number that the program is counting on. */
	struct held_file memory;
	struct held_file frequency;
};

/* Returns the ring, which the caller drains with the others, or NULL if no counter is wanted. */
struct ring *process_counters_start(struct process_counters *counters, const struct capture_facts *facts,
				    struct ring_set *set);
void process_counters_read(struct process_counters *counters);

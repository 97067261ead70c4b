/*
 * The thread_* categories. The thread reads its own usage at each push and keeps it. At the pop it reads
 * again, and the differences become arguments of the range. Such a thread always takes the general path.
 */
#pragma once

#include "preload/record/producer.h"

enum {
	MEASURED_RANGES = 1024,
	THREAD_COUNTERS = 3,
	/* More arguments than fit a record, where each takes at least four bytes. */
	MEASURED_ARGS = THREAD_COUNTERS + ARGS_MAX_BYTES / 4
};

struct thread_usage {
	uint64_t cpu_ns;
	uint64_t page_faults;
	uint64_t context_switches;
};

struct measured_range {
	uint64_t tag; /* its channel's, while it is the innermost there */
	struct thread_usage start;
	uint8_t channel;
};

struct thread_counters {
	size_t open_count;
	struct measured_range open[MEASURED_RANGES];
	struct arg args[MEASURED_ARGS];
};

/* Call it after the push and before the pop is recorded, so that the readings lie within the range. */
void thread_counters_begin(struct producer *self, uint8_t channel);
/* Adds the arguments to `pop`; they last until the thread's next one. */
void thread_counters_end(struct producer *self, struct entry *pop);

/* What ranges cost their thread, as the thread_* categories record it. */
#pragma once

#include "libtrace/reader.h"

enum usage_kind {
	USAGE_CPU,
	USAGE_PAGE_FAULTS,
	USAGE_CONTEXT_SWITCHES,
	USAGE_KINDS
};

/* Zeroed, it is empty. */
struct usage {
	bool recorded[USAGE_KINDS];
	uint64_t totals[USAGE_KINDS];
	uint64_t waiting_ns; /* of the ranges that have a CPU time */
};

/* The argument's key, and the field in JSON. */
const char *usage_key(enum usage_kind kind);
void usage_add(struct usage *usage, const struct libtrace_event *range);
void usage_merge(struct usage *into, const struct usage *from);
/* No figure goes below zero. */
void usage_subtract(struct usage *from, const struct usage *part);

/* The ranks of a job. Helpers, such as data loaders, inherit a rank, so it may have several processes. */
#pragma once

#include "libtrace/reader.h"

struct rank_set {
	const struct libtrace_process **oldest; /* of each rank, by its number; the user frees the array */
	size_t count;
	uint64_t world_size;
};

/*
 * Fails unless some process has a rank, and each rank is in one run. Of a run that launched its ranks several
 * times it takes the last launch, and says so.
 */
int ranks_find(struct rank_set *ranks, const struct libtrace_reader *reader);
/* The place of the process's rank in the set; SIZE_MAX if it has none, or is of another launch. */
size_t ranks_place(const struct rank_set *ranks, const struct libtrace_process *process);

/* Rising numbers as --rank takes them, such as 0,4-7. Zeroed, it is empty. The user frees the text. */
struct rank_spans {
	char *text;
	uint64_t count;
	size_t last_span_at;
	uint64_t first; /* of the last span */
	uint64_t last;
};

void rank_spans_add(struct rank_spans *list, uint64_t first, uint64_t last);
/* The ranks that left no trace, less those that the filters leave out. */
struct rank_spans ranks_missing(const struct rank_set *ranks, const struct libtrace_reader *reader);

/* For each launch that lacks ranks: one of its processes, how many, and a clause that says which and why. */
typedef void missing_ranks_taker(const struct libtrace_process *witness, uint64_t count, const char *clause,
				 void *context);
void ranks_each_missing(const struct libtrace_reader *reader, missing_ranks_taker *take, void *context);

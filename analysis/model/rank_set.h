/* The ranks of a job. Helpers, such as data loaders, inherit a rank, so it may have several processes. */
#pragma once

#include "libtrace/reader.h"

struct rank_set {
	const struct libtrace_process **oldest; /* of each rank, by its number; the user frees the array */
	size_t count;
	uint64_t world_size;
};

/* Fails unless some process has a rank, and each rank is in one run. */
int ranks_find(struct rank_set *ranks, const struct libtrace_reader *reader);
/* The place of the process's rank in the set; SIZE_MAX if it has none. */
size_t ranks_place(const struct rank_set *ranks, const struct libtrace_process *process);

#include "analysis/model/rank_set.h"

#include "analysis/util/dictionary.h"
#include "analysis/util/message.h"

#include <inttypes.h>

static int compare_ranks(const void *left, const void *right)
{
	return ORDER((*(const struct libtrace_process *const *)left)->rank,
		     (*(const struct libtrace_process *const *)right)->rank);
}

int ranks_find(struct rank_set *ranks, const struct libtrace_reader *reader)
{
	struct dictionary runs = {.value_size = sizeof(size_t)}; /* by rank, counted from 1 */
	int result = 0;

	*ranks = (struct rank_set){0};
	for (size_t i = 0; i < libtrace_process_count(reader) && !result; i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		size_t *run;

		if (process->rank < 0)
			continue;
		run = dictionary_get(&runs, &process->rank, sizeof(process->rank));
		if (!*run)
			*APPEND(ranks->oldest, ranks->count) = process;
		else if (*run != process->run + 1)
			result = fail("rank %" PRId64 " is in several runs; choose one with --last or --run",
				      process->rank);
		*run = process->run + 1;
		if (process->world_size > ranks->world_size)
			ranks->world_size = process->world_size;
	}
	dictionary_free(&runs);
	if (!ranks->count)
		return fail(
			"no process has a rank; start the job with mpirun, srun or torchrun, or set RANK");
	SORT(ranks->oldest, ranks->count, compare_ranks);
	return result;
}

size_t ranks_place(const struct rank_set *ranks, const struct libtrace_process *process)
{
	const struct libtrace_process **found =
		bsearch(&process, ranks->oldest, ranks->count, sizeof(process), compare_ranks);

	return found ? (size_t)(found - ranks->oldest) : SIZE_MAX;
}

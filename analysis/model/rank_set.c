#include "analysis/model/rank_set.h"

#include "analysis/reader/selection.h"
#include "analysis/util/message.h"

#include <inttypes.h>
#include <string.h>

/* Filters are asked of one rank at a time, and a file may claim any number of them. */
enum {
	RANKS_ASKED_MAX = 1 << 22
};

struct launches {
	struct rank_set *sets; /* of those that have ranks, oldest first */
	size_t count;
};

static int compare_ranks(const void *left, const void *right)
{
	return ORDER((*(const struct libtrace_process *const *)left)->rank,
		     (*(const struct libtrace_process *const *)right)->rank);
}

static int compare_in_launches(const void *left, const void *right)
{
	const struct libtrace_process *a = *(const struct libtrace_process *const *)left;
	const struct libtrace_process *b = *(const struct libtrace_process *const *)right;

	return ORDER(a->launch, b->launch) ?: ORDER(a->rank, b->rank) ?: ORDER(a->index, b->index);
}

static struct launches launches_find(const struct libtrace_reader *reader)
{
	SCOPED const struct libtrace_process **ranked = NULL;
	struct launches launches = {0};
	struct rank_set *set = NULL;
	size_t count = 0;

	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		if (libtrace_process_at(reader, i)->rank >= 0)
			*APPEND(ranked, count) = libtrace_process_at(reader, i);
	SORT(ranked, count, compare_in_launches);
	for (size_t i = 0; i < count; i++) {
		if (!set || ranked[i]->launch != ranked[i - 1]->launch)
			set = APPEND(launches.sets, launches.count);
		if (!set->count || ranked[i]->rank != ranked[i - 1]->rank)
			*APPEND(set->oldest, set->count) = ranked[i];
		if (ranked[i]->world_size > set->world_size)
			set->world_size = ranked[i]->world_size;
	}
	return launches;
}

static void launches_free(struct launches *launches)
{
	for (size_t i = 0; i < launches->count; i++)
		free(launches->sets[i].oldest);
	free(launches->sets);
}

/* A run's last launch speaks for it, but a lone task that follows a job does not speak for that job. */
static bool speaks_for_run(const struct launches *launches, const struct rank_set *set)
{
	for (const struct rank_set *other = launches->sets; other < launches->sets + launches->count; other++)
		if (other->oldest[0]->run == set->oldest[0]->run &&
		    (ORDER(other->count > 1, set->count > 1) ?: ORDER(other, set)) > 0)
			return false;
	return true;
}

int ranks_find(struct rank_set *ranks, const struct libtrace_reader *reader)
{
	struct launches launches = launches_find(reader);
	size_t left_out = 0;

	*ranks = (struct rank_set){0};
	for (const struct rank_set *set = launches.sets; set < launches.sets + launches.count; set++) {
		if (!speaks_for_run(&launches, set)) {
			left_out++;
			continue;
		}
		for (size_t i = 0; i < set->count; i++)
			*APPEND(ranks->oldest, ranks->count) = set->oldest[i];
		if (set->world_size > ranks->world_size)
			ranks->world_size = set->world_size;
	}
	launches_free(&launches);
	if (!ranks->count)
		return fail(
			"no process has a rank; start the job with mpirun, srun or torchrun, or set RANK");
	SORT(ranks->oldest, ranks->count, compare_ranks);
	for (size_t i = 1; i < ranks->count; i++)
		if (ranks->oldest[i]->rank == ranks->oldest[i - 1]->rank)
			return fail("rank %" PRId64 " is in several runs; choose one with --last or --run",
				    ranks->oldest[i]->rank);
	if (left_out)
		warn("the run launched its ranks %zu times; this is about the last job, and --pid picks another",
		     left_out + 1);
	return 0;
}

size_t ranks_place(const struct rank_set *ranks, const struct libtrace_process *process)
{
	const struct libtrace_process **found =
		bsearch(&process, ranks->oldest, ranks->count, sizeof(process), compare_ranks);

	return found && (*found)->launch == process->launch ? (size_t)(found - ranks->oldest) : SIZE_MAX;
}

void rank_spans_add(struct rank_spans *list, uint64_t first, uint64_t last)
{
	SCOPED char *old = list->text;

	if (!old || first != list->last + 1) {
		list->last_span_at = old ? strlen(old) : 0;
		list->first = first;
	}
	list->last = last;
	list->count += last - first + 1;
	list->text = text_format(list->first == last ? "%.*s%s%" PRIu64 : "%.*s%s%" PRIu64 "-%" PRIu64,
				 (int)list->last_span_at, old ?: "", list->last_span_at ? "," : "",
				 list->first, last);
}

static void add_expected(struct rank_spans *list, const struct libtrace_reader *reader, uint64_t from,
			 uint64_t end)
{
	end = end < RANKS_ASKED_MAX ? end : RANKS_ASKED_MAX;
	for (uint64_t rank = from; rank < end; rank++) {
		uint64_t first = rank;

		while (rank < end && reader_expects_rank(reader, (int64_t)rank))
			rank++;
		if (rank > first)
			rank_spans_add(list, first, rank - 1);
	}
}

struct rank_spans ranks_missing(const struct rank_set *ranks, const struct libtrace_reader *reader)
{
	struct rank_spans list = {0};
	uint64_t next = 0;

	for (size_t i = 0; i <= ranks->count; i++) {
		uint64_t present = i < ranks->count ? (uint64_t)ranks->oldest[i]->rank : ranks->world_size;

		add_expected(&list, reader, next, present);
		next = present + 1;
	}
	return list;
}

static char *missing_clause(const struct rank_spans *missing, uint64_t world_size)
{
	SCOPED char *of_all = world_size ? text_format(" of %" PRIu64, world_size) : NULL;

	return text_format("rank%s %s%s left no trace here (started without the preload, as on another host; "
			   "wrote elsewhere; or made no traced call)",
			   missing->count > 1 ? "s" : "", missing->text, of_all ?: "");
}

void ranks_each_missing(const struct libtrace_reader *reader, missing_ranks_taker *take, void *context)
{
	struct launches launches = launches_find(reader);

	for (const struct rank_set *set = launches.sets; set < launches.sets + launches.count; set++) {
		struct rank_spans missing = ranks_missing(set, reader);
		/* Without a size, only a launcher's numbers show that others must exist. */
		bool is_job = set->world_size ||
			      (set->count > 1 && reader_rank_is_launchers(reader, set->oldest[0]->index));

		if (missing.count && is_job) {
			SCOPED char *clause = missing_clause(&missing, set->world_size);

			take(set->oldest[0], missing.count, clause, context);
		}
		free(missing.text);
	}
	launches_free(&launches);
}

/* Who the ranks are, which thread speaks for each, and where it stopped. */
#include "analysis/questions/ranks/job.h"
#include "analysis/util/message.h"
#include "format/args.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum standing {
	ANY_THREAD = 1,
	MAIN_THREAD,
	IN_COLLECTIVES
};

enum {
	OPEN_RANGES_SHOWN = 8
};

bool job_is_collective(const struct job *job, const char *name)
{
	/* Not "wait" or "sync": a rank that waits for its own data or device is the straggler. */
	static const char *const globs[] = {
		"*allreduce*", "*all?reduce*", "*allgather*",      "*all?gather*",
		"*alltoall*",  "*all?to?all*", "*reduce?scatter*", "*reducescatter*",
		"*barrier*",   "*bcast*",      "broadcast",        "mpi_*",
		"nccl*",       "rccl*",        "gloo:*",           "c10d::*"};

	if (job->wait_glob)
		return !fnmatch(job->wait_glob, name, 0);
	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (!fnmatch(globs[i], name, FNM_CASEFOLD))
			return true;
	return false;
}

int job_read(struct libtrace_reader *reader, libtrace_handler handler, void *context)
{
	int result = libtrace_read(reader, LIBTRACE_RANGE, handler, context);

	if (result < 0)
		fail("%s", libtrace_error(reader));
	return result;
}

static int compare_numbers(const void *left, const void *right)
{
	const struct job_rank *a = left;
	const struct job_rank *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process)
{
	return bsearch(&(struct job_rank){.number = process->rank}, job->ranks, job->rank_count,
		       sizeof(*job->ranks), compare_numbers);
}

static void list_ranks(struct job *job, struct libtrace_reader *reader)
{
	struct dictionary runs = {.value_size = sizeof(size_t)}; /* by rank, counted from 1 */

	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		size_t *run;

		if (process->rank < 0)
			continue;
		run = dictionary_get(&runs, &process->rank, sizeof(process->rank));
		if (*run && *run != process->run + 1)
			fail("rank %" PRId64 " is in several runs; choose one with --last or --run",
			     process->rank);
		if (!*run)
			*APPEND(job->ranks, job->rank_count) =
				(struct job_rank){.number = process->rank, .process = process};
		*run = process->run + 1;
		if (process->world_size > job->world_size)
			job->world_size = process->world_size;
	}
	dictionary_free(&runs);
	if (!job->rank_count)
		fail("no process has a rank; start the job with mpirun, srun or torchrun, or set RANK");
	qsort(job->ranks, job->rank_count, sizeof(*job->ranks), compare_numbers);
}

static char *path_of(const struct libtrace_event *range)
{
	char *path = text_copy(range->label->name);

	for (int shown = 1; (range = range->parent) && shown <= OPEN_RANGES_SHOWN; shown++) {
		char *inner = path;

		path = text_format("%s > %s", shown < OPEN_RANGES_SHOWN ? range->label->name : "...", inner);
		free(inner);
	}
	return path;
}

static enum standing standing_of(const struct job *job, const struct libtrace_event *range)
{
	static bool answers[] = {false, true};

	if (!range->label->memo)
		range->label->memo = &answers[job_is_collective(job, range->label->name)];
	if (*(bool *)range->label->memo)
		return IN_COLLECTIVES;
	return range->tid == range->process->pid ? MAIN_THREAD : ANY_THREAD;
}

/* Helpers, such as data loaders, inherit their rank: among equals, the oldest process speaks. */
static void choose_thread(const struct job *job, struct job_rank *rank, const struct libtrace_event *range)
{
	int standing = (int)standing_of(job, range);

	if (standing > rank->standing ||
	    (standing == rank->standing && range->process->start_ns < rank->process->start_ns)) {
		if (rank->process == range->process && rank->thread == range->thread) {
			rank->standing = standing;
			return;
		}
		free(rank->inside);
		*rank = (struct job_rank){.number = rank->number,
					  .process = range->process,
					  .thread = range->thread,
					  .standing = standing};
	}
}

static int visit_range(const struct libtrace_event *range, void *job)
{
	struct job_rank *rank = job_rank_of(job, range->process);

	if (!rank || range->flags & LIBTRACE_ASYNC)
		return 0;
	choose_thread(job, rank, range);
	/* Children precede their parent, so the first open range is the innermost. */
	if (range->flags & LIBTRACE_OPEN && !rank->inside && rank->process == range->process &&
	    rank->thread == range->thread)
		rank->inside = path_of(range);
	return 0;
}

void job_find_ranks(struct job *job, struct libtrace_reader *reader)
{
	list_ranks(job, reader);
	job_read(reader, visit_range, job);
	for (size_t i = 0; i < job->rank_count; i++)
		if (job->ranks[i].standing)
			*APPEND(job->compared, job->compared_count) = &job->ranks[i];
}

void job_free(struct job *job)
{
	for (size_t i = 0; i < job->rank_count; i++)
		free(job->ranks[i].inside);
	free(job->ranks);
	free(job->compared);
	free(job->columns);
	free(job->self_ns);
	dictionary_free(&job->phases);
}

/* Which thread speaks for each rank, and where it stopped. */
#include "analysis/questions/ranks/job.h"
#include "analysis/model/pass.h"
#include "common/basics.h"

#include <fnmatch.h>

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

	if (job->asked.wait_glob)
		return !fnmatch(job->asked.wait_glob, name, 0);
	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (!fnmatch(globs[i], name, FNM_CASEFOLD))
			return true;
	return false;
}

struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process)
{
	size_t place = ranks_place(&job->set, process);

	return place == SIZE_MAX ? NULL : &job->ranks[place];
}

static char *path_of(const struct libtrace_event *range)
{
	char *path = text_copy(range->label->name);

	for (int shown = 1; (range = range->parent) && shown <= OPEN_RANGES_SHOWN; shown++) {
		SCOPED char *inner = path;

		path = text_format("%s > %s", shown < OPEN_RANGES_SHOWN ? range->label->name : "...", inner);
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

static int choose_threads(struct job *job, struct libtrace_reader *reader)
{
	job->ranks = allocate(job->set.count, sizeof(*job->ranks));
	for (size_t i = 0; i < job->set.count; i++)
		job->ranks[i] =
			(struct job_rank){.number = job->set.oldest[i]->rank, .process = job->set.oldest[i]};
	/* Each worker writes only to the rank that it reads, so they need no shares. */
	if (pass_read(reader,
		      &(struct pass){.types = LIBTRACE_RANGE, .order = PASS_BY_RANK, .visit = visit_range},
		      job))
		return -1;
	for (size_t i = 0; i < job->set.count; i++) {
		job->ranks[i].place = job->compared_count;
		if (job->ranks[i].standing)
			*APPEND(job->compared, job->compared_count) = &job->ranks[i];
	}
	return 0;
}

int ranks_ask(struct answer *answer, struct libtrace_reader *reader, struct ranks_request request)
{
	struct job job = {.asked = request};
	int result = ranks_find(&job.set, reader) ?: choose_threads(&job, reader) ?: job_measure(&job, reader);

	if (!result) {
		job_judge(&job);
		job_answer(&job, answer);
	}
	for (size_t i = 0; job.ranks && i < job.set.count; i++)
		free(job.ranks[i].inside);
	free(job.set.oldest);
	free(job.ranks);
	free(job.compared);
	free(job.columns);
	free(job.self_ns);
	dictionary_free(&job.phases.all);
	return result;
}

/* Which thread speaks for each rank, and where it stopped. */
#include "analysis/questions/ranks/job.h"
#include "analysis/model/ending.h"
#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/reader/selection.h"
#include "common/basics.h"

#include <fnmatch.h>

enum standing {
	ANY_THREAD = 1,
	MAIN_THREAD,
	IN_COLLECTIVES
};

bool job_is_collective(const struct job *job, const char *domain, const char *name)
{
	/* Not "wait" or "sync": a rank that waits for its own data or device is the straggler. */
	static const char *const globs[] = {
		"*allreduce*", "*all?reduce*", "*allgather*",      "*all?gather*",
		"*alltoall*",  "*all?to?all*", "*reduce?scatter*", "*reducescatter*",
		"*barrier*",   "*bcast*",      "broadcast",        "mpi_*",
		"nccl*",       "rccl*",        "gloo:*",           "c10d::*"};

	for (size_t i = 0; i < job->asked.wait_glob_count; i++)
		if (name_fits(job->asked.wait_globs[i], domain, name))
			return true;
	for (size_t i = 0; i < COUNT_OF(globs) && !job->asked.wait_glob_count; i++)
		if (!fnmatch(globs[i], name, FNM_CASEFOLD))
			return true;
	return false;
}

struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process)
{
	size_t place = ranks_place(&job->set, process);

	return place == SIZE_MAX ? NULL : &job->ranks[place];
}

const struct job_range *job_unfinished(const struct job_rank *rank, const struct libtrace_event *range)
{
	const int64_t key[] = {(int64_t)rank->process->index, rank->thread, range->ts_ns};

	return rank->unfinished.count ? dictionary_find(&rank->unfinished, key, sizeof(key)) : NULL;
}

static void note_unfinished(struct job_rank *rank, const struct libtrace_event *range)
{
	const int64_t key[] = {(int64_t)range->process->index, range->thread, range->ts_ns};
	struct job_range *noted = dictionary_get(&rank->unfinished, key, sizeof(key));

	if (!noted->name)
		*noted = (struct job_range){range->process,
					    range->thread,
					    range->ts_ns,
					    range->flags & LIBTRACE_CUT,
					    text_copy(range->label->name),
					    text_copy(label_domain(range->label))};
}

static enum standing standing_of(const struct job *job, const struct libtrace_event *range)
{
	static bool answers[] = {false, true};
	struct libtrace_label *label = range->label;

	if (!label->memo)
		label->memo = &answers[job_is_collective(job, label_domain(label), label->name)];
	if (*(bool *)label->memo)
		return IN_COLLECTIVES;
	return range->tid == range->process->pid ? MAIN_THREAD : ANY_THREAD;
}

/* Helpers, such as data loaders, inherit their rank: among equals, the oldest process speaks. */
static void choose_thread(const struct job *job, struct job_rank *rank, const struct libtrace_event *range)
{
	int standing = (int)standing_of(job, range);

	if (standing < rank->standing ||
	    (standing == rank->standing && range->process->start_ns >= rank->process->start_ns))
		return;
	if (rank->process != range->process)
		rank->main_moved_ns = 0;
	if (rank->process != range->process || rank->thread != range->thread)
		rank->moved_ns = 0;
	rank->process = range->process;
	rank->thread = range->thread;
	rank->is_main_thread = range->tid == range->process->pid;
	rank->standing = standing;
}

static int visit_event(const struct libtrace_event *event, void *job)
{
	struct job_rank *rank = job_rank_of(job, event->process);
	int64_t moved_ns = event->ts_ns + (event->flags & LIBTRACE_OPEN ? 0 : event->dur_ns);

	if (!rank || event->flags & LIBTRACE_ASYNC)
		return 0;
	if (event->type == LIBTRACE_RANGE)
		choose_thread(job, rank, event);
	if (event->flags & RANGE_UNFINISHED)
		note_unfinished(rank, event);
	if (rank->process == event->process && rank->thread == event->thread && moved_ns > rank->moved_ns)
		rank->moved_ns = moved_ns;
	if (rank->process == event->process && event->tid == event->process->pid &&
	    moved_ns > rank->main_moved_ns)
		rank->main_moved_ns = moved_ns;
	return 0;
}

/* Children precede their parent, so the first open range is the innermost. */
static void list_open_ranges(struct job *job, struct job_rank *rank)
{
	for (size_t i = 0; i < rank->unfinished.count; i++) {
		const struct job_range *range = rank->unfinished.values[i];

		if (range->process != rank->process || range->thread != rank->thread)
			continue;
		job->has_cuts |= range->cut;
		if (!range->cut)
			*APPEND(rank->open, rank->open_count) = range;
	}
}

static bool lacks_events(const struct gaps *gaps)
{
	return gaps_count(gaps, GAP_DROPPED) || gaps_count(gaps, GAP_DAMAGED) ||
	       gaps_count(gaps, GAP_OVERWRITTEN);
}

static bool has_unseen_ranks(const struct rank_set *set, const struct libtrace_reader *reader)
{
	int64_t last = set->oldest[set->count - 1]->rank;

	if (set->world_size)
		return set->count < set->world_size;
	return set->count <= (uint64_t)last || !reader_expects_rank(reader, last + 1);
}

static int choose_threads(struct job *job, struct libtrace_reader *reader)
{
	const struct pass pass = {
		.types = LIBTRACE_RANGE | LIBTRACE_MARK, .order = PASS_BY_RANK, .visit = visit_event};

	job->ranks = allocate(job->set.count, sizeof(*job->ranks));
	for (size_t i = 0; i < job->set.count; i++)
		job->ranks[i] = (struct job_rank){.number = job->set.oldest[i]->rank,
						  .process = job->set.oldest[i],
						  .unfinished = {.value_size = sizeof(struct job_range)}};
	/* Each worker writes only to the rank that it reads, so they need no shares. */
	if (pass_read(reader, &pass, job))
		return -1;
	for (size_t i = 0; i < job->set.count; i++) {
		list_open_ranges(job, &job->ranks[i]);
		job->ranks[i].exited_well = exited_well(reader, job->ranks[i].process);
		job->ranks[i].place = job->compared_count;
		if (job->ranks[i].standing)
			*APPEND(job->compared, job->compared_count) = &job->ranks[i];
	}
	job->missing = ranks_missing(&job->set, reader);
	job->has_unseen = has_unseen_ranks(&job->set, reader);
	job->gaps = gaps_find(reader, NULL);
	job->loss = gaps_worst_loss(&job->gaps);
	job->may_lack_steps =
		job->has_cuts || lacks_events(&job->gaps) || job->ranks[0].process->from_ns != INT64_MIN;
	return 0;
}

static void rank_free(struct job_rank *rank)
{
	for (size_t i = 0; i < rank->unfinished.count; i++) {
		struct job_range *range = rank->unfinished.values[i];

		free(range->name);
		free(range->domain);
	}
	dictionary_free(&rank->unfinished);
	free(rank->open);
}

int ranks_ask(struct answer *answer, struct libtrace_reader *reader, struct ranks_request request)
{
	struct job job = {.asked = request};
	int result = ranks_find(&job.set, reader) ?: choose_threads(&job, reader) ?: job_survey(&job, reader) ?: job_measure(&job, reader);

	if (!result) {
		job_guess_waits(&job);
		job_find_standstill(&job);
		job_judge(&job);
		job_answer(&job, answer);
	}
	for (size_t i = 0; job.ranks && i < job.set.count; i++)
		rank_free(&job.ranks[i]);
	free(job.set.oldest);
	free(job.missing.text);
	free(job.ranks);
	free(job.compared);
	free(job.columns);
	job_rounds_free(&job.rounds);
	gaps_free(&job.gaps);
	dictionary_free(&job.phases.all);
	return result;
}

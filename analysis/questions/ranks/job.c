/* Which thread speaks for each rank, and where it stopped. */
#include "analysis/questions/ranks/job.h"
#include "analysis/model/ending.h"
#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/questions/ranks/impasse.h"
#include "analysis/reader/for_model.h"
#include "analysis/reader/selection.h"
#include "common/basics.h"
#include "common/parse.h"

#include <fnmatch.h>

enum standing {
	IN_RUNTIME = 1,
	ANY_THREAD,
	IN_MPI,
	MAIN_THREAD,
	IN_COLLECTIVES
};

/* What a label means. */
struct meaning {
	enum range_kind kind;
	bool is_collective;
};

bool job_is_collective(const struct job *job, enum range_kind kind, const char *domain, const char *name)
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
	/* A barrier of OpenMP is a wait within the rank. */
	if (kind != RANGE_ANNOTATED)
		return !job->asked.wait_glob_count && may_wait_in_mpi(kind);
	for (size_t i = 0; i < COUNT_OF(globs) && !job->asked.wait_glob_count; i++)
		if (!fnmatch(globs[i], name, FNM_CASEFOLD))
			return true;
	return false;
}

struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process)
{
	struct job_rank *rank = job_rank_numbered(job, process->rank);

	return rank && job->set.oldest[rank - job->ranks]->launch == process->launch ? rank : NULL;
}

static int compare_numbers(const void *number, const void *rank)
{
	return ORDER(*(const int64_t *)number, ((const struct job_rank *)rank)->number);
}

struct job_rank *job_rank_numbered(const struct job *job, int64_t number)
{
	if ((uint64_t)number < job->set.count && job->ranks[number].number == number)
		return &job->ranks[number];
	return bsearch(&number, job->ranks, job->set.count, sizeof(*job->ranks), compare_numbers);
}

const struct job_call *job_shared_call(struct job *job, struct libtrace_reader *reader,
				       const struct libtrace_process *process, const struct job_call *call)
{
	struct job_call shared;

	memcpy(&shared, call, sizeof(shared));
	/* Processes that share a binary share its names. */
	shared.site = call->address ? libtrace_site_name(reader, process, call->address) : NULL;
	shared.address = 0;
	shared.shared = NULL;
	return memcpy(dictionary_get(&job->calls, &shared, sizeof(shared)), &shared, sizeof(shared));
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
					    range_kind_of(range->label),
					    text_copy(range->label->name),
					    text_copy(label_domain(range->label)),
					    range->label->site};
}

static const struct meaning *meaning_of(const struct job *job, struct libtrace_label *label)
{
#define BOTH(kind) [kind] = { {kind, false}, {kind, true} }
	static struct meaning meanings[RANGE_KINDS][2] = {BOTH(RANGE_ANNOTATED), BOTH(RANGE_OF_RUNTIME),
							  BOTH(RANGE_MPI_INIT),  BOTH(RANGE_MPI_FINALIZE),
							  BOTH(RANGE_MPI_POLL),  BOTH(RANGE_MPI_WAIT)};
#undef BOTH

	if (!label->memo) {
		enum range_kind kind = range_kind_of(label);

		label->memo = &meanings[kind][job_is_collective(job, kind, label_domain(label), label->name)];
	}
	return label->memo;
}

static enum standing standing_of(const struct job *job, const struct libtrace_event *range)
{
	const struct meaning *meaning = meaning_of(job, range->label);

	if (meaning->kind > RANGE_OF_RUNTIME)
		return IN_MPI;
	if (meaning->is_collective)
		return IN_COLLECTIVES;
	if (meaning->kind == RANGE_OF_RUNTIME)
		return IN_RUNTIME;
	return range->tid == range->process->pid ? MAIN_THREAD : ANY_THREAD;
}

/*
 * Helpers, such as data loaders, inherit their rank: among equals, the oldest process speaks. Of the threads
 * that call MPI, it is the one that makes most of the calls.
 */
static bool takes_over(struct job_rank *rank, const struct libtrace_event *range, int standing)
{
	if (standing != rank->standing)
		return standing > rank->standing;
	if (range->process != rank->process)
		return range->process->start_ns < rank->process->start_ns;
	if (standing == IN_RUNTIME)
		return range->tid == range->process->pid;
	if (standing == IN_MPI)
		rank->lead_in_calls += range->thread == rank->thread ? 1 : -1;
	return rank->lead_in_calls < 0;
}

static void choose_thread(const struct job *job, struct job_rank *rank, const struct libtrace_event *range)
{
	int standing = (int)standing_of(job, range);

	if (!takes_over(rank, range, standing))
		return;
	if (rank->process != range->process)
		rank->main_moved_ns = 0;
	if (rank->process != range->process || rank->thread != range->thread) {
		rank->moved_ns = rank->annotated_ns = 0;
		rank->polls.polls = 0;
	}
	rank->process = range->process;
	rank->thread = range->thread;
	rank->is_main_thread = range->tid == range->process->pid;
	rank->standing = standing;
	rank->lead_in_calls = 0;
}

static struct job_envelope envelope_of(const struct libtrace_event *poll)
{
	struct libtrace_args arg;

	return (struct job_envelope){libtrace_args_find(&arg, poll, "peer") &&
					     libtrace_args_find(&arg, poll, "tag"),
				     strstr(poll->label->name, "probe") ? 1 : integer_arg(poll, "requests"),
				     (int32_t)integer_arg(poll, "peer"), (int32_t)integer_arg(poll, "tag"),
				     integer_arg(poll, "comm")};
}

/* A poll that the end of the trace caught half-way is taken to fail like those before it. */
static bool try_note_poll(struct job_rank *rank, const struct libtrace_event *poll)
{
	uint64_t polls = poll->flags & LIBTRACE_OPEN ? 1 : failed_polls(poll);

	if (!polls || !job_speaks(rank, poll))
		return polls;
	if (rank->polls.polls && !poll_run_goes_on(&rank->polls, poll))
		rank->polls.polls = 0;
	if (!rank->polls.polls) {
		free(rank->polling.name);
		rank->polling = (struct job_range){poll->process,
						   poll->thread,
						   poll->ts_ns,
						   false,
						   RANGE_MPI_POLL,
						   text_copy(poll->label->name),
						   "",
						   poll->label->site};
		rank->polled = envelope_of(poll);
		rank->moved_ns = poll->ts_ns;
	}
	if (rank->polls.polls && poll->label->site != rank->polls.site)
		rank->polled.requests = 0;
	poll_run_add(&rank->polls, poll, polls);
	return true;
}

static void note_kind(struct job_rank *rank, const struct libtrace_event *range, enum range_kind kind)
{
	rank->runs_torch |= range->label->category == category_name(CATEGORY_TORCH);
	rank->calls_mpi |= kind > RANGE_OF_RUNTIME;
	if (may_wait_in_mpi(kind)) {
		rank->has_mpi_threads |= rank->mpi_tid && rank->mpi_tid != range->tid;
		rank->mpi_tid = range->tid;
	}
	if (kind == RANGE_MPI_FINALIZE) {
		rank->is_finalizing = true;
		rank->finalizes_ns = range->ts_ns;
	}
	if (kind == RANGE_MPI_INIT)
		rank->begins_ns = range->ts_ns + range->dur_ns;
	if (kind == RANGE_ANNOTATED && job_speaks(rank, range) &&
	    (!rank->annotated_ns || range->ts_ns < rank->annotated_ns))
		rank->annotated_ns = range->ts_ns;
}

static void note_sample(struct job_rank *rank, const struct libtrace_event *counter)
{
	if (counter->process != rank->process ||
	    strcmp(counter->label->category, "process_user_cpu_time") != 0)
		return;
	if (rank->sampled_ns && counter->ts_ns - rank->sampled_ns > rank->sample_period_ns)
		rank->sample_period_ns = counter->ts_ns - rank->sampled_ns;
	rank->sampled_ns = counter->ts_ns;
}

static int visit_event(const struct libtrace_event *event, void *job)
{
	struct job_rank *rank = job_rank_of(job, event->process);
	int64_t moved_ns = event->ts_ns + (event->flags & LIBTRACE_OPEN ? 0 : event->dur_ns);

	if (rank && event->flags & LIBTRACE_ASYNC)
		flight_note(rank, event);
	if (!rank || event->flags & LIBTRACE_ASYNC)
		return 0;
	if (event->type == LIBTRACE_COUNTER) {
		note_sample(rank, event);
		return 0;
	}
	if (event->type == LIBTRACE_RANGE) {
		choose_thread(job, rank, event);
		note_kind(rank, event, meaning_of(job, event->label)->kind);
		if (meaning_of(job, event->label)->kind == RANGE_MPI_POLL && try_note_poll(rank, event))
			return 0;
	}
	if (event->flags & RANGE_UNFINISHED)
		note_unfinished(rank, event);
	if (rank->process == event->process && rank->thread == event->thread && moved_ns > rank->moved_ns) {
		rank->moved_ns = moved_ns;
		rank->polls.polls = 0;
	}
	if (rank->process == event->process && event->tid == event->process->pid &&
	    moved_ns > rank->main_moved_ns)
		rank->main_moved_ns = moved_ns;
	if (rank->process == event->process && moved_ns > rank->any_moved_ns)
		rank->any_moved_ns = moved_ns;
	return 0;
}

/* Children precede their parent, so the first open range is the innermost. */
static void list_open_ranges(struct job *job, struct job_rank *rank)
{
	if (poll_run_lasts_until(&rank->polls, rank->process->alive_ns))
		*APPEND(rank->open, rank->open_count) = &rank->polling;
	for (size_t i = 0; i < rank->unfinished.count; i++) {
		const struct job_range *range = rank->unfinished.values[i];

		if (range->process != rank->process || range->thread != rank->thread)
			continue;
		job->has_cuts |= range->cut;
		if (!range->cut)
			*APPEND(rank->open, rank->open_count) = range;
	}
	flight_list_open(rank);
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
	const struct pass pass = {.types = LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER,
				  .order = PASS_BY_RANK,
				  .visit = visit_event};

	job->ranks = allocate(job->set.count, sizeof(*job->ranks));
	for (size_t i = 0; i < job->set.count; i++)
		job->ranks[i] = (struct job_rank){.number = job->set.oldest[i]->rank,
						  .process = job->set.oldest[i],
						  .unfinished = {.value_size = sizeof(struct job_range)}};
	/* Each worker writes only to the rank that it reads, so they need no shares. */
	if (pass_read(reader, &pass, job))
		return -1;
	for (size_t i = 0; i < job->set.count; i++) {
		flights_merge(&job->ranks[i]);
		list_open_ranges(job, &job->ranks[i]);
		job->ranks[i].exited_well = exited_well(reader, job->ranks[i].process);
		job->calls_mpi |= job->ranks[i].calls_mpi;
		job->imports_mpi |=
			job->ranks[i].calls_mpi && reader_is_imported(reader, job->ranks[i].process->index);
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
	free(rank->polling.name);
	free(rank->flights);
	free(rank->unlanded.name);
}

static int find_rounds(struct job *job, struct libtrace_reader *reader)
{
	if (job->calls_mpi && job_lacks_steps(job) && job_find_periods(job, reader))
		return -1;
	if (job->step == &job->beat)
		return 0;
	/* The first step begins with the program's first range, whatever MPI did before. */
	for (size_t i = 0; job->step && phase_kind(job->step) == RANGE_ANNOTATED && i < job->compared_count;
	     i++)
		if (job->compared[i]->annotated_ns > job->compared[i]->begins_ns)
			job->compared[i]->begins_ns = job->compared[i]->annotated_ns;
	if (job_measure(job, reader))
		return -1;
	job_guess_waits(job);
	return 0;
}

static int judge(struct job *job, struct libtrace_reader *reader)
{
	if (job->calls_mpi && job_follow_links(job, reader))
		return -1;
	job_find_standstill(job);
	if (job->calls_mpi)
		job_find_deadlock(job);
	job_judge(job);
	return job->verdict > VERDICT_NONE && job->waits_in_mpi ? job_find_slow_code(job, reader) : 0;
}

int ranks_ask(struct answer *answer, struct libtrace_reader *reader, struct ranks_request request)
{
	struct job job = {.asked = request, .calls = {.value_size = sizeof(struct job_call)}};
	int result = ranks_find(&job.set, reader) ?: choose_threads(&job, reader) ?: job_survey(&job, reader) ?: find_rounds(&job, reader) ?: judge(&job, reader);

	if (!result)
		job_answer(&job, answer);
	for (size_t i = 0; job.ranks && i < job.set.count; i++)
		rank_free(&job.ranks[i]);
	free(job.set.oldest);
	free(job.missing.text);
	free(job.ranks);
	free(job.compared);
	free(job.columns);
	job_rounds_free(&job.rounds);
	job_links_free(&job);
	free((void *)job.beat.row.name);
	dictionary_free(&job.calls);
	gaps_free(&job.gaps);
	dictionary_free(&job.phases.all);
	return result;
}

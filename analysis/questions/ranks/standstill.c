/* Whether the job stands still at its end, and who waits for whom there. */
#include "analysis/questions/ranks/job.h"

#include <math.h>

/* A job hangs once it has stood still this long, and this many times the longest that any rank had taken. */
static const double HUNG_AFTER_NS = 1e9;
static const double TIMES_THE_USUAL = 2;

/* One that has outlasted a step is a push that leaked, or a frame such as "train". */
static bool is_current(const struct job_rank *rank, const struct job_range *range)
{
	return range->ts_ns > rank->stepped_ns;
}

static bool is_guessed_wait(const struct job *job, const struct job_range *range)
{
	const struct job_phase *phase = job_phase_of(job, range);

	return phase && phase->role == ROLE_GUESSED_WAIT;
}

/* The outermost, or NULL. */
static const struct job_range *open_wait(const struct job *job, const struct job_rank *rank)
{
	const struct job_range *wait = NULL;

	for (size_t i = 0; i < rank->open_count && is_current(rank, rank->open[i]); i++)
		if (may_wait_in_mpi(rank->open[i]->kind) || rank->open[i]->kind == RANGE_MPI_INIT ||
		    job_is_collective(job, rank->open[i]->kind, rank->open[i]->domain, rank->open[i]->name) ||
		    (!i && is_guessed_wait(job, rank->open[i])))
			wait = rank->open[i];
	return wait;
}

/* Polling inside a wait is no progress. */
static double still_ns_of(const struct job_rank *rank)
{
	return (double)rank->process->alive_ns -
	       (double)(rank->waits_in ? rank->waits_in->ts_ns : rank->moved_ns);
}

static bool has_left(const struct job_rank *rank)
{
	return (job_rank_exited(rank) || rank->is_finalizing) && !rank->waits_in;
}

/* For how long no rank has moved. One that has left is not expected to, and one that died has not since. */
static double job_still_ns(struct job *job)
{
	double end_ns = -INFINITY;
	double still_ns = INFINITY;

	for (size_t i = 0; i < job->compared_count; i++) {
		const struct job_rank *rank = job->compared[i];

		/* The time filter hides what came later. */
		if (rank->process->to_ns < rank->process->alive_ns)
			return 0;
		if (!has_left(rank))
			end_ns = fmax(end_ns, job_rank_end_ns(rank));
	}
	for (size_t i = 0; i < job->compared_count; i++) {
		struct job_rank *rank = job->compared[i];
		double dead_ns = rank->process->live
					 ? 0
					 : fmax(0, end_ns - job_rank_end_ns(rank) - JOB_SIGN_OF_LIFE_NS);

		if (has_left(rank))
			continue;
		rank->died_first = dead_ns > still_ns_of(rank) && !rank->process->state_unknown;
		still_ns = fmin(still_ns, still_ns_of(rank) + dead_ns);
	}
	return isinf(still_ns) ? 0 : still_ns;
}

/* A range that no rank has finished before, such as a last "save", may simply be long. */
static bool is_overdue(const struct job *job, const struct job_rank *rank)
{
	return rank->waits_in || (!has_left(rank) && rank->open_count && is_current(rank, rank->open[0]) &&
				  job_phase_of(job, rank->open[0]));
}

/*
 * Its main thread has moved while the one that speaks for it stood, or it lives in a range whose length
 * nobody knows yet, such as a first checkpoint.
 */
static bool may_be_at_work(const struct job *job, const struct job_rank *rank)
{
	if (has_left(rank))
		return false;
	if (!rank->is_main_thread &&
	    (double)(rank->process->alive_ns - rank->main_moved_ns) < job->still_ns / TIMES_THE_USUAL)
		return true;
	if (rank->has_mpi_threads &&
	    (double)(rank->process->alive_ns - rank->any_moved_ns) < job->still_ns / TIMES_THE_USUAL)
		return true;
	return job_rank_lives(rank) && rank->open_count && is_current(rank, rank->open[0]) &&
	       !is_overdue(job, rank);
}

/* NULL also if a rank has died, since the others then wait in vain. */
static const struct job_rank *find_busy_rank(const struct job *job)
{
	const struct job_rank *busy = NULL;

	for (size_t i = 0; i < job->compared_count; i++) {
		if (job->compared[i]->died_first)
			return NULL;
		if (!busy && may_be_at_work(job, job->compared[i]))
			busy = job->compared[i];
	}
	return busy;
}

void job_find_standstill(struct job *job)
{
	double usual_ns = 0;
	bool unfinished = false;
	bool some_wait = false;
	double still_ns;

	for (size_t i = 0; i < job->compared_count; i++) {
		struct job_rank *rank = job->compared[i];

		/* A normal exit leaves idle threads in their waits. A watchdog's has another status. */
		rank->waits_in = rank->exited_well ? NULL : open_wait(job, rank);
		usual_ns = fmax(usual_ns, rank->quiet_ns);
		unfinished |= job_rank_lives(rank) || (rank->open_count && !has_left(rank));
		some_wait |= rank->waits_in != NULL;
	}
	still_ns = job_still_ns(job);
	if (!unfinished || still_ns < fmax(JOB_IN_DOUBT_AFTER_NS, usual_ns))
		return;
	job->still_ns = still_ns;
	if (still_ns < fmax(HUNG_AFTER_NS, TIMES_THE_USUAL * usual_ns))
		return;
	for (size_t i = 0; i < job->compared_count; i++)
		job->hung |= is_overdue(job, job->compared[i]);
	job->busy = job->hung ? find_busy_rank(job) : NULL;
	job->hung &= !job->busy;
	for (size_t i = 0; i < job->set.count; i++)
		job->ranks[i].awaited = some_wait && !job->ranks[i].waits_in;
}

/*
 * Finds the ranks that can never go on. All that wait are taken to be stuck, and those are let go whose
 * partners may yet come, until none is. What remains waits in a cycle, or for a rank that is gone.
 */
#include "analysis/questions/ranks/impasse.h"

#include <math.h>
#include <string.h>

/* What MPI might do by itself, such as buffer a send, it has done after this long. */
static const double SETTLED_NS = 2e8;
static const double MISSED_SAMPLES = 4;

struct search {
	const struct job *job;
	bool wants_proof;  /* else the job is known to hang, and all needs count */
	double end_ns;     /* when the last rank that waits was last seen */
	double silence_ns; /* after which a rank that did not exit is taken to have died before them */
	bool were_killed;  /* all that wait */
};

static double waited_ns(const struct job *job, const struct job_rank *rank)
{
	const struct job_range *call = impasse_of(job, rank)->call;

	return call ? (double)(rank->process->alive_ns - call->ts_ns) : 0;
}

/* When a job is killed, its ranks end at about the same time, and not for want of each other. */
static bool is_gone(const struct search *search, const struct job_rank *rank)
{
	double since_ns = search->end_ns - job_rank_end_ns(rank);

	if (rank->is_finalizing)
		return true;
	if (job_rank_lives(rank))
		return false;
	/* A launcher may kill the rest at once when a rank exits without MPI_Finalize. */
	if (job_rank_exited(rank) && search->were_killed)
		return true;
	return since_ns > (job_rank_exited(rank) ? SETTLED_NS : search->silence_ns);
}

static bool is_hopeless(const struct search *search, const struct job_rank *rank)
{
	return rank && (impasse_of(search->job, rank)->is_stuck || is_gone(search, rank));
}

static void count_hopeless(const struct search *search, struct party *party)
{
	party->hopeless = NULL;
	party->hopeless_count = 0;
	party->has_hope = false;
	for (size_t i = search->job->set.count; i--;) {
		if (!party->absent[i])
			continue;
		if (!is_hopeless(search, &search->job->ranks[i])) {
			party->has_hope = true;
			continue;
		}
		party->hopeless_count++;
		party->other_hopeless = party->hopeless;
		party->hopeless = &search->job->ranks[i];
	}
}

/* A rank on which the need fails, or NULL. */
static const struct job_rank *fails_on(const struct search *search, const struct job_rank *rank,
				       const struct need *need)
{
	const struct party *party = need->party;
	const struct job_rank *peer = job_rank_numbered(search->job, need->peer);

	if (search->wants_proof &&
	    (!need->is_seen || (!need->is_binding && waited_ns(search->job, rank) < SETTLED_NS)))
		return NULL;
	if (!party)
		return is_hopeless(search, peer) ? peer : NULL;
	if (need->kind == NEED_MEMBERS)
		return party->hopeless;
	/* Any member may send. */
	if (party->has_hope || !party->size || party->hopeless_count < party->size)
		return NULL;
	return party->hopeless == rank && party->size > 1 ? party->other_hopeless : party->hopeless;
}

/* Whether one of its needs is enough for it. A loop of polls may test them in any way. */
static bool takes_any(const struct job_range *call)
{
	return call->kind == RANGE_MPI_POLL || strstr(call->name, "any") || strstr(call->name, "some");
}

/* A program may work between its polls, and a poll does not record all the requests that it tests. */
static bool only_polls_for_needs(const struct job_rank *rank, const struct rank_impasse *own)
{
	return poll_run_is_tight(&rank->polls) && rank->polled.requests &&
	       rank->polled.requests <= own->need_count;
}

static bool may_be_stuck(const struct search *search, const struct job_rank *rank)
{
	const struct rank_impasse *own = impasse_of(search->job, rank);

	if (!own->call || !own->need_count)
		return false;
	if (!search->wants_proof)
		return true;
	/* Another thread may send what is wanted. */
	if (rank->has_mpi_threads || rank->process->to_ns < rank->process->alive_ns ||
	    (own->call->kind == RANGE_MPI_POLL && !only_polls_for_needs(rank, own)))
		return false;
	if ((own->has_under_way || own->is_crowded) && (takes_any(own->call) || may_be_buffered(own->needs)))
		return false;
	return waited_ns(search->job, rank) >= SETTLED_NS || !(job_rank_lives(rank) || takes_any(own->call));
}

static bool stays_stuck(const struct search *search, const struct job_rank *rank)
{
	struct rank_impasse *own = impasse_of(search->job, rank);

	own->next = NULL;
	for (size_t i = 0; i < own->need_count; i++) {
		const struct job_rank *obstacle = fails_on(search, rank, &own->needs[i]);

		if (!obstacle && (takes_any(own->call) || may_be_buffered(&own->needs[i])))
			return false;
		own->next = own->next ?: obstacle;
	}
	return own->next;
}

/* Says whether any is stuck. Going to and fro lets a chain go in two sweeps, whichever way it points. */
static bool find_stuck(const struct search *search)
{
	const struct job *job = search->job;
	size_t count = job->set.count;
	size_t stuck = 0;

	for (size_t i = 0; i < count; i++)
		stuck += job->impasse->ranks[i].is_stuck = may_be_stuck(search, &job->ranks[i]);
	for (size_t sweep = 0, before = 0; stuck != before; sweep++) {
		before = stuck;
		for (size_t i = 0; i < job->impasse->party_count; i++)
			count_hopeless(search, job->impasse->parties[i]);
		for (size_t i = 0; i < count; i++) {
			const struct job_rank *rank = &job->ranks[sweep % 2 ? count - 1 - i : i];

			if (impasse_of(job, rank)->is_stuck && !stays_stuck(search, rank)) {
				impasse_of(job, rank)->is_stuck = false;
				stuck--;
			}
		}
	}
	return stuck;
}

static const struct job_rank *find_cycle(const struct job *job)
{
	for (size_t start = 0; start < job->set.count; start++) {
		const struct job_rank *rank = &job->ranks[start];

		for (; impasse_of(job, rank)->is_stuck && !impasse_of(job, rank)->visit;
		     rank = impasse_of(job, rank)->next)
			impasse_of(job, rank)->visit = start + 1;
		if (impasse_of(job, rank)->visit == start + 1)
			return rank;
	}
	return NULL;
}

/* If it is known whom the ranks need, the others do not hold the job up. */
static void find_awaited(struct job *job)
{
	struct impasse *impasse = job->impasse;
	bool is_known = false;

	for (const struct rank_impasse *own = impasse->ranks; own < impasse->ranks + job->set.count; own++)
		for (const struct need *need = own->needs; need < own->needs + own->need_count; need++) {
			const struct job_rank *peer = job_rank_numbered(job, need->peer);

			is_known = true;
			if (need->party)
				need->party->is_needed = true;
			else if (peer)
				impasse_of(job, peer)->is_needed = true;
		}
	for (size_t i = 0; i < impasse->party_count; i++)
		for (size_t place = 0; place < job->set.count && impasse->parties[i]->is_needed; place++)
			impasse->ranks[place].is_needed |= impasse->parties[i]->absent[place];
	for (size_t i = 0; i < job->set.count && is_known; i++)
		job->ranks[i].awaited = impasse->ranks[i].is_needed && !job->ranks[i].waits_in;
}

/* A killed process was last seen alive when its counters were last sampled. All ranks have the same rate. */
static double silence_beside(const struct job_rank *rank)
{
	if (rank->process->live)
		return SETTLED_NS;
	return rank->sample_period_ns ? SETTLED_NS + MISSED_SAMPLES * (double)rank->sample_period_ns
				      : INFINITY;
}

void job_find_deadlock(struct job *job)
{
	struct search search = {job, true, -INFINITY, JOB_SIGN_OF_LIFE_NS, true};
	double still_ns = INFINITY;

	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++)
		if (impasse_of(job, rank)->call) {
			search.end_ns = fmax(search.end_ns, job_rank_end_ns(rank));
			search.silence_ns = fmin(search.silence_ns, silence_beside(rank));
			search.were_killed &= !job_rank_lives(rank) && !job_rank_exited(rank);
		}
	if (!job->hung && !find_stuck(&search))
		return;
	for (struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++) {
		if (impasse_of(job, rank)->is_stuck)
			still_ns = fmin(still_ns, waited_ns(job, rank));
		rank->died_first |= !job_rank_exited(rank) && !rank->is_finalizing && is_gone(&search, rank);
	}
	if (!job->hung) {
		job->hung = true;
		job->busy = NULL;
		job->still_ns = still_ns;
	} else {
		search.wants_proof = false;
		find_stuck(&search);
	}
	job->impasse->cycle = find_cycle(job);
	find_awaited(job);
}

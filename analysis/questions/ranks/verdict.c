/*
 * Whoever works longer is only a suspect, until the others are seen to wait for it. And nobody is cleared
 * unless a straggler would have shown.
 */
#include "analysis/questions/ranks/suspects.h"

#include <math.h>

/* Of the suspects' excess: rounds that differ by less in all are equally long. */
static const double SLIGHT_OVERHANG = 0.05;
/* Of a job whose size is unknown: ranks that all wait longer may wait for one that left no trace. */
static const double ORDINARY_WAIT = 0.5;

/* Sums over the rounds in which a suspect was the slowest. */
struct charge {
	double steps;
	double excess_ns;   /* of its work, beyond the others' mean */
	double waited_ns;   /* of that: what the others were seen to wait at once */
	double overhang_ns; /* by how much its rounds were longer than theirs */
};

static bool is_other(const struct job *job, size_t rank, size_t slowest)
{
	return rank != slowest && !job->compared[rank]->blamed;
}

/* What the slowest spent in these phases in a round, beyond the mean of the ranks that are not blamed. */
static double excess_in(const struct job *job, size_t slowest, size_t round, enum phase_role roles)
{
	double others = 0;
	double sum = 0;

	for (size_t rank = 0; rank < job->compared_count; rank++) {
		others += is_other(job, rank, slowest);
		sum += is_other(job, rank, slowest) ? job_time_in(job, rank, round, roles) : 0;
	}
	return job_time_in(job, slowest, round, roles) - sum / others;
}

/* The cost: how much sooner the round would end if its stragglers kept up with the slowest other. */
static void charge_round(struct job *job, size_t index, const struct round *round, struct charge *charge)
{
	size_t slowest = round->slowest;
	double excess_ns = excess_in(job, slowest, index, ROLE_WORK);
	double waited_ns = -excess_in(job, slowest, index, ROLES_OF_WAITING);
	double next_ns = 0;
	double others = 0;

	for (size_t rank = 0; rank < job->compared_count; rank++)
		others += is_other(job, rank, slowest);
	for (size_t rank = 0; rank < job->compared_count; rank++) {
		if (!is_other(job, rank, slowest))
			continue;
		next_ns = fmax(next_ns, work_in(job, rank, index));
		for (size_t i = 0; i < job->column_count; i++)
			job->columns[i]->extra_ns +=
				(job_round(job, slowest, index)[i] - job_round(job, rank, index)[i]) / others;
	}
	job->cost_ns +=
		job->verdict == VERDICT_MOVING ? round->delay_ns : work_in(job, slowest, index) - next_ns;
	charge->steps += job_steps_in(job, index);
	charge->excess_ns += excess_ns;
	charge->overhang_ns += excess_ns - waited_ns;
	/* Work that follows a round's last wait is waited for in the next round. */
	if (index + 1 < job->rounds.count && job->step->role != ROLE_NAMED_WAIT)
		waited_ns = fmax(waited_ns, -excess_in(job, slowest, index + 1, ROLES_OF_WAITING));
	charge->waited_ns += fmax(0, fmin(excess_ns, waited_ns));
}

static struct charge find_cause(struct job *job, const struct round *rounds)
{
	struct charge charge = {0};

	for (size_t i = 0; i < job->rounds.count; i++)
		if (job->verdict == VERDICT_MOVING ? rounds[i].delay_ns > 0
						   : job->compared[rounds[i].slowest]->blamed)
			charge_round(job, i, &rounds[i], &charge);
	for (size_t i = 0; i < job->column_count; i++)
		if (job->columns[i]->role == ROLE_WORK &&
		    (!job->cause || job->columns[i]->extra_ns > job->cause->extra_ns))
			job->cause = job->columns[i];
	return charge;
}

double floor_of(const struct job *job, enum phase_role roles)
{
	double sum = 0;

	for (size_t round = 0; round < job->rounds.count; round++) {
		double least = INFINITY;

		for (size_t rank = 0; rank < job->compared_count; rank++)
			least = fmin(least, job_time_in(job, rank, round, roles));
		sum += least;
	}
	return sum / fmax(1, job->length_ns);
}

static enum job_doubt doubt_of_blame(struct job *job, const struct round *rounds)
{
	struct charge charge = find_cause(job, rounds);
	bool some_unseen = job->compared_count < job->set.count || job->missing.count;

	if (job->waits_in_mpi && job->verdict != VERDICT_MOVING)
		job->cost_ns = fmax(job->cost_ns, mpi_cost_of_blamed(job));
	if (job->waits_in_mpi && doubt_of_mpi_blame(job) != DOUBT_NONE)
		return doubt_of_mpi_blame(job);
	/* Ranks that meet only every few steps pay all that they owe then. */
	if (!job->waits_in_mpi && charge.waited_ns < charge.excess_ns / 2 &&
	    fabs(charge.overhang_ns) > SLIGHT_OVERHANG * charge.excess_ns)
		return DOUBT_NO_WAIT;
	if (charge.excess_ns < LEAST_NS * charge.steps)
		return DOUBT_NOISE;
	if (floor_of(job, ROLE_GUESSED_WAIT) > MOST)
		return DOUBT_WORK_IN_WAIT;
	/* The suspects wait too, perhaps for a rank that is not seen. */
	if (some_unseen && floor_of(job, ROLES_OF_WAITING) > CLEAR_FRACTION)
		return job->loss ? DOUBT_LOSS : DOUBT_SILENT_RANK;
	/* Ranks that were chosen, such as one stage of a pipeline, are expected to wait for the rest. */
	if ((job->has_unseen || !job->set.world_size) && floor_of(job, ROLES_OF_WAITING) > MOST)
		return DOUBT_UNSEEN_RANK;
	return DOUBT_NONE;
}

/* A named wait may be too wide, and a thread that only communicates waits while its rank works. */
static bool may_wait_around_work(const struct job *job)
{
	return job->asked.wait_glob_count || !job->compared[0]->is_main_thread;
}

static enum job_doubt doubt_of_all_clear(const struct job *job, const struct round *rounds)
{
	size_t with_wait = 0;

	for (size_t i = 0; i < job->rounds.count; i++)
		with_wait += rounds[i].has_wait;
	/* Where all waits are seen, it is good news that there were none. */
	if (2 * with_wait < job->rounds.count && (job->step != &job->beat || job->asked.wait_glob_count))
		return DOUBT_NO_WAIT;
	if (job->verdict == VERDICT_UNKNOWN)
		return DOUBT_NOISE;
	if (job->suspect)
		return DOUBT_FURTHER_WAIT;
	if (floor_of(job, ROLE_GUESSED_WAIT) > CLEAR_FRACTION ||
	    (may_wait_around_work(job) && floor_of(job, ROLE_NAMED_WAIT) > 1 - LATE_FRACTION))
		return DOUBT_WORK_IN_WAIT;
	if (job->loss)
		return DOUBT_LOSS;
	if (job->compared_count < job->set.count)
		return DOUBT_SILENT_RANK;
	if ((job->has_unseen || !job->set.world_size) &&
	    floor_of(job, ROLES_OF_WAITING) > (job->has_unseen ? CLEAR_FRACTION : ORDINARY_WAIT))
		return DOUBT_UNSEEN_RANK;
	return job->still_ns > 0 && !job->hung ? DOUBT_STANDSTILL : DOUBT_NONE;
}

static void withhold_verdict(struct job *job)
{
	job->verdict = VERDICT_UNKNOWN;
	job->cause = NULL;
	job->cost_ns = 0;
	for (size_t i = 0; i < job->compared_count; i++)
		job->compared[i]->blamed = false;
}

static bool waits_in_mpi(const struct job *job)
{
	double in_mpi_ns = 0;
	double elsewhere_ns = 0;

	for (size_t i = 0; i < job->column_count; i++) {
		double *sum = may_wait_in_mpi(phase_kind(job->columns[i])) ? &in_mpi_ns : &elsewhere_ns;

		for (size_t rank = 0; rank < job->compared_count && job->columns[i]->role != ROLE_WORK;
		     rank++)
			for (size_t round = 0; round < job->rounds.count; round++)
				*sum += job_round(job, rank, round)[i];
	}
	return in_mpi_ns > elsewhere_ns;
}

void job_judge(struct job *job)
{
	SCOPED struct round *rounds = allocate(job->rounds.count, sizeof(*rounds));
	SCOPED double *work = allocate(job->compared_count, sizeof(*work));

	for (size_t i = 0; i < job->rounds.count; i++)
		rounds[i] = assess_round(job, i, work);
	job->waits_in_mpi = job->calls_mpi && job->compared_count >= 2 && waits_in_mpi(job);
	if (job->compared_count >= 2 && job_has_rounds_enough(job)) {
		job->verdict = find_suspects(job, rounds);
		if (job->waits_in_mpi)
			job->verdict = weigh_mpi_suspects(job, rounds, job->verdict);
		job->doubt = job->verdict > VERDICT_NONE ? doubt_of_blame(job, rounds)
							 : doubt_of_all_clear(job, rounds);
	} else if (job->waits_in_mpi && !job->loss && try_blame_without_rounds(job)) {
		job->verdict = VERDICT_RANK;
		job->doubt = doubt_of_blame(job, rounds);
	} else if (job->loss && job->compared_count >= 2 && job->step &&
		   job->step->fewest >= JOB_ROUNDS_MIN) {
		/* There were steps enough, but not the same ones on every rank. */
		job->doubt = DOUBT_LOSS;
	}
	if (job->step == &job->beat && job->compared_count >= 2)
		job->doubt = job->doubt ?: doubt_of_periods(job);
	if (job->busy && (job->verdict <= VERDICT_NONE || job->doubt != DOUBT_NONE))
		job->doubt = DOUBT_BUSY_RANK;
	if (job->imports_mpi)
		job->doubt = DOUBT_IMPORTED;
	if (job->doubt != DOUBT_NONE)
		withhold_verdict(job);
}

/*
 * Ranks that meet in a collective all take equally long over a round, and the straggler waits least. So they
 * are compared by their work: the round less its waiting. Whoever works longer is only a suspect, until the
 * others are seen to wait for it.
 */
#include "analysis/questions/ranks/job.h"

#include <math.h>
#include <string.h>

/* docs/slow-rank.md explains these. */
static const double LATE_FRACTION = 0.05;  /* of the round, beyond the typical work */
static const double CLEAR_FRACTION = 0.2;  /* likewise */
static const double CLEAR_SPREADS = 3;     /* times the spread among the faster half */
static const double MOST = 0.75;           /* of the rounds, or of the delay */
static const double WORTH_NAMING = 0.05;   /* of the job's time */
static const double MOVING_FRACTION = 0.1; /* likewise */
static const double FALSE_ALARMS = 0.05;   /* of jobs, at worst */
static const double CHANCE_AT_MOST = 0.1;  /* by a bound that is seldom near the truth */
static const double CHANCE_IF_PERIODIC = 0.4;
static const double LEAST_NS = 5000; /* in a step: caches and the tracer itself differ by less */

enum {
	CLEAR_ROUNDS_MIN = 3,
	MOVING_THROWS = 8
};

struct round {
	double typical_ns; /* of work */
	double length_ns;
	size_t slowest;
	double delay_ns; /* by the slowest, if it stands clear of the noise; else 0 */
	bool has_wait;   /* long enough to make up for the differences in work */
};

/* Sums over the rounds in which a suspect was the slowest. */
struct charge {
	double steps;
	double excess_ns;   /* of its work, beyond the others' mean */
	double waited_ns;   /* of that: what the others were seen to wait at once */
	double overhang_ns; /* by how much its rounds were longer than theirs */
};

static double work_in(const struct job *job, size_t rank, size_t round)
{
	return job_time_in(job, rank, round, ROLE_WORK);
}

static int compare_times(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

/* `work` is scratch space, a place for each rank. */
static struct round assess_round(struct job *job, size_t index, double *work)
{
	size_t count = job->compared_count;
	struct round round = {0};
	double all_waits = 0;
	double all_leads = 0;
	double delay;

	for (size_t rank = 0; rank < count; rank++) {
		double wait = job_time_in(job, rank, index, ROLES_OF_WAITING);

		work[rank] = work_in(job, rank, index);
		job->compared[rank]->work_ns += work[rank];
		job->compared[rank]->wait_ns += wait;
		all_waits += wait;
		round.length_ns = fmax(round.length_ns, work[rank] + wait);
		if (work[rank] > work[round.slowest])
			round.slowest = rank;
	}
	qsort(work, count, sizeof(*work), compare_times);
	round.typical_ns = work[(count - 1) / 2];
	delay = work[count - 1] - round.typical_ns;
	if (delay > CLEAR_FRACTION * round.length_ns && delay > CLEAR_SPREADS * (round.typical_ns - work[0]))
		round.delay_ns = delay;
	for (size_t rank = 0; rank < count; rank++) {
		double excess = work_in(job, rank, index) - round.typical_ns;

		job->compared[rank]->late_rounds += excess > LATE_FRACTION * round.length_ns;
		job->compared[rank]->early_rounds += -excess > CLEAR_FRACTION * round.length_ns;
		all_leads += delay - excess;
	}
	round.has_wait = all_waits >= fmax(all_leads / 2, LEAST_NS * job_steps_in(job, index));
	job->length_ns += round.length_ns;
	return round;
}

/* By chance a rank is on one side of the median in half the rounds at most; Hoeffding's bound gives the
 * margin. */
static bool is_steady(const struct job *job, size_t count)
{
	double rounds = (double)job->rounds.count;
	double by_chance = rounds / 2 + sqrt(rounds * log((double)job->compared_count / FALSE_ALARMS) / 2);

	return (double)count >= fmax(MOST * rounds, by_chance);
}

/* If most ranks are slow, they are the median, and it is the others that stand out. */
static size_t blame_the_steady(struct job *job)
{
	size_t late = 0;
	size_t early = 0;

	for (size_t i = 0; i < job->compared_count; i++) {
		late += job->compared[i]->blamed = is_steady(job, job->compared[i]->late_rounds);
		early += is_steady(job, job->compared[i]->early_rounds);
	}
	if (late || 4 * early < job->compared_count)
		return late;
	for (size_t i = 0; i < job->compared_count; i++)
		job->compared[i]->blamed = !is_steady(job, job->compared[i]->early_rounds);
	return job->compared_count - early;
}

static bool blamed_are_one_host(const struct job *job)
{
	const char *host = "";

	for (size_t rank = 0; rank < job->compared_count; rank++)
		if (job->compared[rank]->blamed)
			host = job->compared[rank]->process->host;
	for (size_t rank = 0; rank < job->compared_count; rank++)
		if (job->compared[rank]->blamed == (strcmp(job->compared[rank]->process->host, host) != 0))
			return false;
	return true;
}

/* Chernoff's bound on the chance that some rank gets this share of the delays, if each strikes any alike. */
static double chance_of_share(const struct job *job, double share, double throws)
{
	double fair = 1 / (double)job->compared_count;
	double surprise =
		share * log(share / fair) + (share < 1 ? (1 - share) * log((1 - share) / (1 - fair)) : 0);

	return exp(-throws * surprise) / fair;
}

/* Whether the rank is clearly late every so many rounds, as for a checkpoint, and in no others. */
static bool is_periodic(const struct job *job, const struct round *rounds, size_t rank)
{
	size_t latest = SIZE_MAX;
	size_t period = 0;

	for (size_t i = 0; i < job->rounds.count; i++) {
		size_t slot = job->rounds.slots[i];

		if (rounds[i].delay_ns <= 0 || rounds[i].slowest != rank)
			continue;
		if (period && slot - latest != period)
			return false;
		period = latest == SIZE_MAX ? 0 : slot - latest;
		latest = slot;
	}
	return period > 1;
}

/* No rank is late in most rounds: one may still be now and then, or they may take turns. */
static enum job_verdict blame_the_occasional(struct job *job, const struct round *rounds)
{
	SCOPED double *delays = allocate(job->compared_count, sizeof(double));
	size_t clear_rounds = 0;
	size_t worst_rounds = 0;
	size_t worst = 0;
	double total = 0;
	double squares = 0;
	double throws;

	for (size_t i = 0; i < job->rounds.count; i++) {
		delays[rounds[i].slowest] += rounds[i].delay_ns;
		total += rounds[i].delay_ns;
		squares += rounds[i].delay_ns * rounds[i].delay_ns;
		clear_rounds += rounds[i].delay_ns > 0;
		if (delays[rounds[i].slowest] > delays[worst])
			worst = rounds[i].slowest;
	}
	for (size_t i = 0; i < job->rounds.count; i++)
		worst_rounds += rounds[i].delay_ns > 0 && rounds[i].slowest == worst;
	if (clear_rounds < CLEAR_ROUNDS_MIN ||
	    (delays[worst] < MOST * total && total < MOVING_FRACTION * job->length_ns))
		return VERDICT_NONE;
	/* Unequal delays count as fewer: one that dwarfs the rest is a single throw of the dice. */
	throws = total * total / squares;
	if (delays[worst] < MOST * total)
		return throws >= fmin(MOVING_THROWS, (double)job->rounds.count / 3) ? VERDICT_MOVING
										    : VERDICT_UNKNOWN;
	if (worst_rounds < CLEAR_ROUNDS_MIN || delays[worst] < WORTH_NAMING * job->length_ns)
		return VERDICT_NONE;
	if (chance_of_share(job, delays[worst] / total, throws) >
	    (is_periodic(job, rounds, worst) ? CHANCE_IF_PERIODIC : CHANCE_AT_MOST))
		return VERDICT_UNKNOWN;
	job->compared[worst]->blamed = true;
	return VERDICT_RANK;
}

static enum job_verdict find_suspects(struct job *job, const struct round *rounds)
{
	size_t steady = blame_the_steady(job);

	if (!steady)
		return blame_the_occasional(job, rounds);
	return steady == 1 ? VERDICT_RANK : blamed_are_one_host(job) ? VERDICT_HOST : VERDICT_RANKS;
}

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

/* The fraction of the job that even the last rank to arrive spent in these phases. */
static double floor_of(const struct job *job, enum phase_role roles)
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

	/* Ranks that meet only every few steps pay all that they owe then. */
	if (charge.waited_ns < charge.excess_ns / 2 &&
	    fabs(charge.overhang_ns) > WORTH_NAMING * charge.excess_ns)
		return DOUBT_NO_WAIT;
	if (charge.excess_ns < LEAST_NS * charge.steps)
		return DOUBT_NOISE;
	if (floor_of(job, ROLE_GUESSED_WAIT) > MOST)
		return DOUBT_WORK_IN_WAIT;
	/* The suspects wait too, perhaps for a rank that is not seen. */
	if (some_unseen && floor_of(job, ROLES_OF_WAITING) > CLEAR_FRACTION)
		return job->loss ? DOUBT_LOSS : DOUBT_SILENT_RANK;
	return DOUBT_NONE;
}

static enum job_doubt doubt_of_all_clear(const struct job *job, const struct round *rounds)
{
	size_t with_wait = 0;

	for (size_t i = 0; i < job->rounds.count; i++)
		with_wait += rounds[i].has_wait;
	if (2 * with_wait < job->rounds.count)
		return DOUBT_NO_WAIT;
	if (job->verdict == VERDICT_UNKNOWN)
		return DOUBT_NOISE;
	if (job->suspect)
		return DOUBT_FURTHER_WAIT;
	if (floor_of(job, ROLE_GUESSED_WAIT) > CLEAR_FRACTION ||
	    (job->asked.wait_glob_count && floor_of(job, ROLE_NAMED_WAIT) > 1 - LATE_FRACTION))
		return DOUBT_WORK_IN_WAIT;
	if (job->loss)
		return DOUBT_LOSS;
	if (job->compared_count < job->set.count)
		return DOUBT_SILENT_RANK;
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

void job_judge(struct job *job)
{
	SCOPED struct round *rounds = allocate(job->rounds.count, sizeof(*rounds));
	SCOPED double *work = allocate(job->compared_count, sizeof(*work));

	for (size_t i = 0; i < job->rounds.count; i++)
		rounds[i] = assess_round(job, i, work);
	if (job->compared_count >= 2 && job->rounds.count >= JOB_ROUNDS_MIN) {
		job->verdict = find_suspects(job, rounds);
		job->doubt = job->verdict > VERDICT_NONE ? doubt_of_blame(job, rounds)
							 : doubt_of_all_clear(job, rounds);
	} else {
		/* There were steps enough, but not the same ones on every rank. */
		job->doubt = job->loss && job->compared_count >= 2 && job->step &&
					     job->step->fewest >= JOB_ROUNDS_MIN
				     ? DOUBT_LOSS
				     : DOUBT_NONE;
	}
	if (job->doubt != DOUBT_NONE)
		withhold_verdict(job);
}

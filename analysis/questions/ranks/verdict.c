/*
 * Ranks that meet in a collective all take equally long over a round, and the straggler waits least. So they
 * are compared by their work: the round less its waiting.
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
static const double EVENED_OUT = 0.25;     /* of the variance, left after a wait */
static const double FALSE_ALARMS = 0.05;   /* of jobs, at worst */
static const double SKEW_THAT_TELLS = 0.3;

enum {
	CLEAR_ROUNDS_MIN = 3
};

struct round {
	double typical_ns; /* of work */
	double length_ns;
	size_t slowest;
	double delay_ns; /* by the slowest, if it stands clear of the noise; else 0 */
};

static double time_in(const struct job *job, size_t rank, size_t round, bool waiting)
{
	const double *self_ns = job_round(job, rank, round);
	double sum = 0;

	for (size_t i = 0; i < job->column_count; i++)
		sum += job->columns[i]->waits == waiting ? self_ns[i] : 0;
	return sum;
}

static double work_in(const struct job *job, size_t rank, size_t round)
{
	return time_in(job, rank, round, false);
}

/* How one phase differs between the ranks. */
struct shape {
	double squares;
	double cubes;
	double squares_of_rest;
};

/* Returns the squares of the work's own differences. */
static double add_shapes(const struct job *job, size_t round, struct shape *shapes)
{
	double *means = allocate(job->column_count, sizeof(double));
	double mean_work = 0;
	double squares = 0;

	for (size_t rank = 0; rank < job->compared_count; rank++) {
		mean_work += work_in(job, rank, round) / (double)job->compared_count;
		for (size_t i = 0; i < job->column_count; i++)
			means[i] += job_round(job, rank, round)[i] / (double)job->compared_count;
	}
	for (size_t rank = 0; rank < job->compared_count; rank++) {
		double whole = work_in(job, rank, round) - mean_work;

		squares += whole * whole;
		for (size_t i = 0; i < job->column_count; i++) {
			double own = job_round(job, rank, round)[i] - means[i];

			shapes[i].squares += own * own;
			shapes[i].cubes += own * own * own;
			shapes[i].squares_of_rest += (whole - own) * (whole - own);
		}
	}
	free(means);
	return squares;
}

/*
 * Where no name gives the collective away, it is the phase that evens the ranks out. The slow phase mirrors
 * it: of the two, the wait is the one in which a few ranks are short, or else the later.
 */
static void guess_wait(struct job *job)
{
	struct shape *shapes = allocate(job->column_count, sizeof(*shapes));
	struct job_phase *best = NULL;
	double best_skew = 0;
	double squares = 0;

	for (size_t round = 0; round < job->rounds; round++)
		squares += add_shapes(job, round, shapes);
	for (size_t i = 0; i < job->column_count; i++) {
		struct job_phase *phase = job->columns[i];
		double variance = shapes[i].squares / (double)(job->rounds * job->compared_count);
		double skew;

		if (phase->waits || variance <= 0 || squares >= EVENED_OUT * shapes[i].squares_of_rest)
			continue;
		skew = shapes[i].cubes / shapes[i].squares / sqrt(variance);
		if (!best || (fabs(skew - best_skew) > SKEW_THAT_TELLS ? skew < best_skew
								       : phase->order > best->order)) {
			best = phase;
			best_skew = skew;
		}
	}
	if (best)
		best->waits = true;
	job->guessed_wait = best;
	free(shapes);
}

static int compare_times(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

/* `work` is scratch space, a place for each rank. */
static struct round assess_round(struct job *job, size_t index, double *work)
{
	struct round round = {0};
	double delay;

	for (size_t rank = 0; rank < job->compared_count; rank++) {
		double wait = time_in(job, rank, index, true);

		work[rank] = work_in(job, rank, index);
		job->compared[rank]->work_ns += work[rank];
		job->compared[rank]->wait_ns += wait;
		round.length_ns = fmax(round.length_ns, work[rank] + wait);
		if (work[rank] > work[round.slowest])
			round.slowest = rank;
	}
	qsort(work, job->compared_count, sizeof(*work), compare_times);
	round.typical_ns = work[(job->compared_count - 1) / 2];
	delay = work[job->compared_count - 1] - round.typical_ns;
	if (delay > CLEAR_FRACTION * round.length_ns && delay > CLEAR_SPREADS * (round.typical_ns - work[0]))
		round.delay_ns = delay;
	for (size_t rank = 0; rank < job->compared_count; rank++)
		job->compared[rank]->late_rounds +=
			work_in(job, rank, index) - round.typical_ns > LATE_FRACTION * round.length_ns;
	job->length_ns += round.length_ns;
	return round;
}

static size_t blame_the_steady(struct job *job)
{
	double rounds = (double)job->rounds;
	/* By chance a rank is late in half the rounds at most; Hoeffding's bound gives the margin. */
	double by_chance = rounds / 2 + sqrt(rounds * log((double)job->compared_count / FALSE_ALARMS) / 2);
	size_t count = 0;

	for (size_t i = 0; i < job->compared_count; i++) {
		struct job_rank *rank = job->compared[i];

		rank->blamed = (double)rank->late_rounds >= fmax(MOST * rounds, by_chance);
		count += rank->blamed;
	}
	return count;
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

/* Ranks that never meet also take turns at being slowest, but hold nobody up. */
static bool others_waited_for(const struct job *job, double delay_ns)
{
	double wait_ns = 0;

	for (size_t rank = 0; rank < job->compared_count; rank++)
		wait_ns += job->compared[rank]->wait_ns;
	return wait_ns >= delay_ns * (double)(job->compared_count - 1) / 2;
}

/* No rank is late in most rounds: one may still be now and then, or they may take turns. */
static enum job_verdict blame_the_occasional(struct job *job, const struct round *rounds)
{
	double *delays = allocate(job->compared_count, sizeof(double));
	size_t clear_rounds = 0;
	size_t worst_rounds = 0;
	size_t worst = 0;
	double total = 0;
	double worst_delay;

	for (size_t i = 0; i < job->rounds; i++) {
		delays[rounds[i].slowest] += rounds[i].delay_ns;
		total += rounds[i].delay_ns;
		clear_rounds += rounds[i].delay_ns > 0;
		if (delays[rounds[i].slowest] > delays[worst])
			worst = rounds[i].slowest;
	}
	worst_delay = delays[worst];
	free(delays);
	for (size_t i = 0; i < job->rounds; i++)
		worst_rounds += rounds[i].delay_ns > 0 && rounds[i].slowest == worst;
	if (worst_delay < MOST * total)
		return clear_rounds >= CLEAR_ROUNDS_MIN && total >= MOVING_FRACTION * job->length_ns &&
				       others_waited_for(job, total)
			       ? VERDICT_MOVING
			       : VERDICT_NONE;
	if (worst_rounds < CLEAR_ROUNDS_MIN || worst_delay < WORTH_NAMING * job->length_ns)
		return VERDICT_NONE;
	job->compared[worst]->blamed = true;
	return VERDICT_RANK;
}

/* The cost: how much sooner the round would end if its stragglers kept up with the slowest other. */
static void charge_round(struct job *job, size_t index, const struct round *round)
{
	bool moving = job->verdict == VERDICT_MOVING;
	double next_ns = 0;
	double others = 0;

	if (moving ? round->delay_ns <= 0 : !job->compared[round->slowest]->blamed)
		return;
	for (size_t rank = 0; rank < job->compared_count; rank++)
		others += rank != round->slowest && !job->compared[rank]->blamed;
	for (size_t rank = 0; rank < job->compared_count; rank++) {
		if (rank == round->slowest || job->compared[rank]->blamed)
			continue;
		next_ns = fmax(next_ns, work_in(job, rank, index));
		for (size_t i = 0; i < job->column_count; i++)
			job->columns[i]->extra_ns +=
				(job_round(job, round->slowest, index)[i] - job_round(job, rank, index)[i]) /
				others;
	}
	job->cost_ns += moving ? round->delay_ns : work_in(job, round->slowest, index) - next_ns;
}

static void find_cause(struct job *job, const struct round *rounds)
{
	for (size_t i = 0; i < job->rounds; i++)
		charge_round(job, i, &rounds[i]);
	for (size_t i = 0; i < job->column_count; i++)
		if (!job->columns[i]->waits &&
		    (!job->cause || job->columns[i]->extra_ns > job->cause->extra_ns))
			job->cause = job->columns[i];
}

static enum job_verdict decide(struct job *job, const struct round *rounds)
{
	size_t steady;

	if (job->compared_count < 2 || job->rounds < JOB_ROUNDS_MIN)
		return VERDICT_TOO_SHORT;
	steady = blame_the_steady(job);
	if (!steady)
		return blame_the_occasional(job, rounds);
	return steady == 1 ? VERDICT_RANK : blamed_are_one_host(job) ? VERDICT_HOST : VERDICT_RANKS;
}

void job_judge(struct job *job)
{
	struct round *rounds;
	double *work;

	if (!job->rounds)
		return;
	if (!job->asked.wait_glob && !job->step->collective)
		guess_wait(job);
	rounds = allocate(job->rounds, sizeof(*rounds));
	work = allocate(job->compared_count, sizeof(*work));
	for (size_t i = 0; i < job->rounds; i++)
		rounds[i] = assess_round(job, i, work);
	job->verdict = decide(job, rounds);
	if (job->verdict > VERDICT_NONE)
		find_cause(job, rounds);
	free(work);
	free(rounds);
}

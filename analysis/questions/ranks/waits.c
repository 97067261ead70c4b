/*
 * Finds the waits that no name gives away. A wait evens the ranks out: a rank that was slow elsewhere is
 * short in it. The slow phase mirrors the wait, so of the two, the wait is the one in which a few ranks are
 * short, or else the later.
 */
#include "analysis/questions/ranks/job.h"

#include <math.h>

static const double EVENED_OUT = 0.25; /* of the variance, left after a wait */
static const double SKEW_THAT_TELLS = 0.3;
/* By how much of the round the ranks must differ in a phase. A job is sure to have a first wait. */
static const double LEAST_FOR_FIRST = 0.01;
static const double LEAST_FOR_FURTHER = 0.05;

/* How the phases differ between the ranks: sums, over ranks and rounds, of distances from the round's mean.
 */
struct shapes {
	double products[JOB_COLUMNS_MAX][JOB_COLUMNS_MAX]; /* the second column is at most the first */
	double cubes[JOB_COLUMNS_MAX];
	double length_ns; /* of a round */
};

static void add_round(const struct job *job, size_t round, struct shapes *shapes)
{
	double means[JOB_COLUMNS_MAX];
	double own[JOB_COLUMNS_MAX];

	for (size_t i = 0; i < job->column_count; i++) {
		means[i] = 0;
		for (size_t rank = 0; rank < job->compared_count; rank++)
			means[i] += job_round(job, rank, round)[i] / (double)job->compared_count;
		shapes->length_ns += means[i] / (double)job->rounds.count;
	}
	for (size_t rank = 0; rank < job->compared_count; rank++) {
		for (size_t i = 0; i < job->column_count; i++) {
			own[i] = job_round(job, rank, round)[i] - means[i];
			shapes->cubes[i] += own[i] * own[i] * own[i];
			for (size_t j = 0; j <= i; j++)
				shapes->products[i][j] += own[i] * own[j];
		}
	}
}

static double product(const struct shapes *shapes, size_t a, size_t b)
{
	return a > b ? shapes->products[a][b] : shapes->products[b][a];
}

static bool is_work(const struct job *job, size_t column)
{
	return job->columns[column]->role == ROLE_WORK;
}

/* Whether it evens out all the other work, or one other phase: a job may have a wait after each. */
static bool evens_out(const struct job *job, const struct shapes *shapes, size_t column)
{
	double own = product(shapes, column, column);
	double with_rest = 0;
	double rest = 0;

	for (size_t i = 0; i < job->column_count; i++) {
		if (i == column || !is_work(job, i))
			continue;
		if (own + 2 * product(shapes, column, i) + product(shapes, i, i) <
			    EVENED_OUT * product(shapes, i, i) &&
		    job->guessed_wait)
			return true;
		with_rest += product(shapes, column, i);
		for (size_t j = 0; j < job->column_count; j++)
			rest += j != column && is_work(job, j) ? product(shapes, i, j) : 0;
	}
	return own + 2 * with_rest + rest < EVENED_OUT * rest;
}

static bool may_be_wait(const struct job *job, const struct shapes *shapes, size_t column, double least)
{
	const struct job_phase *phase = job->columns[column];
	bool on_all = phase->rank_count == job->compared_count || phase->order == SIZE_MAX;

	return on_all && is_work(job, column) &&
	       sqrt(product(shapes, column, column) / (double)job->rounds.count) >
		       least * shapes->length_ns &&
	       evens_out(job, shapes, column);
}

/* NULL if there is none. */
static struct job_phase *next_wait(const struct job *job, const struct shapes *shapes)
{
	bool is_first = !job->guessed_wait && job->step->role == ROLE_WORK && !job->asked.wait_glob_count;
	struct job_phase *best = NULL;
	double best_skew = 0;

	for (size_t i = 0; i < job->column_count; i++) {
		struct job_phase *phase = job->columns[i];
		double squares = product(shapes, i, i);
		double skew;

		if (!may_be_wait(job, shapes, i, is_first ? LEAST_FOR_FIRST : LEAST_FOR_FURTHER))
			continue;
		skew = shapes->cubes[i] / squares /
		       sqrt(squares / (double)(job->rounds.count * job->compared_count));
		if (!best || (fabs(skew - best_skew) > SKEW_THAT_TELLS ? skew < best_skew
								       : phase->order > best->order)) {
			best = phase;
			best_skew = skew;
		}
	}
	return best;
}

void job_guess_waits(struct job *job)
{
	SCOPED struct shapes *shapes = allocate(1, sizeof(*shapes));
	struct job_phase *wait;

	if (!job->rounds.count)
		return;
	for (size_t round = 0; round < job->rounds.count; round++)
		add_round(job, round, shapes);
	/* Whoever names the waits may be correcting a guess. */
	if (job->asked.wait_glob_count) {
		job->suspect = next_wait(job, shapes);
		return;
	}
	while ((wait = next_wait(job, shapes))) {
		wait->role = ROLE_GUESSED_WAIT;
		job->guessed_wait = job->guessed_wait ?: wait;
	}
}

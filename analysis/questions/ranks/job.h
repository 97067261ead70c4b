/* A job of several ranks: where each spent each round, and which of them holds the others up. */
#pragma once

#include "analysis/model/rank_set.h"
#include "analysis/model/rows.h"
#include "analysis/render/answer.h"

enum {
	JOB_ROUNDS_MIN = 5
};

/* A rank is judged by one thread of one of its processes. */
struct job_rank {
	int64_t number;
	const struct libtrace_process *process;
	uint32_t thread;
	int standing; /* of that thread; 0 if the rank has no range */
	char *inside; /* its open ranges, outermost first; or NULL */
	double work_ns;
	double wait_ns;
	size_t late_rounds;
	size_t place; /* among the compared */
	bool blamed;
};

/* The ranges of one name. */
struct job_phase {
	struct row_key row;
	bool collective; /* by its name */
	bool waits;      /* by its name or its times */
	size_t order;    /* of first appearance */
	size_t column;
	size_t rank_count;
	uint64_t fewest; /* instances on one rank */
	double total_ns;
	double most_self_ns; /* on one rank */
	double extra_ns;     /* on the stragglers, beyond the others */
	struct {
		uint64_t count;
		double self_ns;
	} this_rank;
};

enum job_verdict {
	VERDICT_TOO_SHORT,
	VERDICT_NONE,
	VERDICT_RANK,
	VERDICT_RANKS,
	VERDICT_HOST,
	VERDICT_MOVING
};

struct ranks_request {
	const char *wait_glob; /* may be NULL */
	const char *step_name; /* may be NULL */
	bool some_ranks_only;  /* so the rest are not missing */
};

struct job {
	struct ranks_request asked;

	struct rank_set set;
	struct job_rank *ranks;     /* one for each of the set */
	struct job_rank **compared; /* those that have ranges */
	size_t compared_count;

	struct rows phases;
	struct job_phase **columns; /* the phases that are told apart */
	size_t column_count;
	const struct job_phase *step; /* its end ends a round; NULL if the ranks share no range */
	uint64_t steps;               /* that every rank finished */
	uint64_t steps_per_round;     /* more than 1 only to bound memory */
	size_t rounds;
	double *self_ns; /* see job_round() */

	enum job_verdict verdict;
	const struct job_phase *guessed_wait;
	const struct job_phase *cause;
	double cost_ns;
	double length_ns;
};

/* A compared rank's self time in a round, by column. */
static inline double *job_round(const struct job *job, size_t rank, size_t round)
{
	return job->self_ns + (rank * job->rounds + round) * job->column_count;
}

int ranks_ask(struct answer *answer, struct libtrace_reader *reader, struct ranks_request request);

/* Its later steps, in order. */
int job_measure(struct job *job, struct libtrace_reader *reader);
void job_judge(struct job *job);
void job_answer(const struct job *job, struct answer *answer);

bool job_is_collective(const struct job *job, const char *name);
/* NULL if the process has no rank. */
struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process);

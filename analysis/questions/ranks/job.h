/* A job of several ranks: where each spent each round, and which of them holds the others up. */
#pragma once

#include "analysis/model/gaps.h"
#include "analysis/model/rank_set.h"
#include "analysis/model/rows.h"
#include "analysis/questions/ranks/calls.h"
#include "analysis/render/answer.h"

enum {
	JOB_ROUNDS_MIN = 5,
	JOB_COLUMNS_MAX = 64
};

/* A living process shows that it lives at least once a second. */
#define JOB_SIGN_OF_LIFE_NS 1.5e9
/* A job may hang once it has stood still longer than ever, and than this, which a busy host explains. */
#define JOB_IN_DOUBT_AFTER_NS 2e8

/* A range that is open or cut. */
struct job_range {
	const struct libtrace_process *process;
	uint32_t thread;
	int64_t ts_ns;
	bool cut;
	enum range_kind kind;
	char *name;
	char *domain;
	uint64_t site;
};

/* What a poll was after. */
struct job_envelope {
	bool is_known;
	uint64_t requests; /* 0 if that is not known, or not the same in all polls */
	int32_t peer;
	int32_t tag;
	uint64_t scope;
};

/* While a collective of Gloo's was under way; see flights.c. */
#define FLIGHT_NAMES "gloo:*"
struct flight {
	const struct libtrace_process *process;
	int64_t from_ns;
	int64_t until_ns;
};

/* A rank is judged by one thread of one of its processes. */
struct job_rank {
	int64_t number;
	const struct libtrace_process *process;
	uint32_t thread;
	bool is_main_thread;
	int standing;                  /* of that thread; 0 if the rank has no range */
	size_t place;                  /* among the compared */
	struct dictionary unfinished;  /* of all its threads; see job_unfinished() */
	const struct job_range **open; /* of that thread, innermost first */
	size_t open_count;
	bool exited_well;
	struct flight *flights;
	size_t flight_count;
	struct job_range unlanded; /* the last that is open, if it has a name */

	bool runs_torch;
	bool calls_mpi;
	bool has_mpi_threads; /* more than one */
	uint32_t mpi_tid;
	int64_t lead_in_calls; /* of its thread over the rank's others */
	int64_t begins_ns;     /* earlier calls are start-up */
	int64_t annotated_ns;  /* the start of its first range of the program's own, or 0 */
	int64_t walked_from_ns;
	int64_t walked_until_ns;
	bool is_finalizing;       /* or has done so */
	int64_t finalizes_ns;     /* since when */
	struct poll_run polls;    /* its latest events, if they are that */
	struct job_range polling; /* those, as an open range */
	struct job_envelope polled;
	double paused_ns; /* long pauses between polls that were taken as waiting */
	/* If a beat gave the rounds, also outside those: */
	double longest_work_ns; /* between two waits */
	double all_work_ns;
	int64_t set_up_until_ns; /* its first wait, if the work before dwarfs any later stretch; else 0 */

	int64_t moved_ns;         /* its latest event */
	int64_t main_moved_ns;    /* that of its process's main thread, which may be another */
	int64_t any_moved_ns;     /* that of any of its threads */
	int64_t sampled_ns;       /* its latest process counter */
	int64_t sample_period_ns; /* the longest between two of those, or 0 */
	int64_t stepped_ns;       /* the end of its latest step */
	double quiet_ns;          /* the longest that it took to move on */

	double work_ns;
	double wait_ns;
	size_t late_rounds;
	size_t early_rounds;
	bool blamed;

	/* If the job hangs: */
	const struct job_range *waits_in;
	bool awaited;
	bool died_first;
};

enum phase_role {
	ROLE_WORK = 1,
	ROLE_NAMED_WAIT = 2,
	ROLE_GUESSED_WAIT = 4,
	ROLES_OF_WAITING = ROLE_NAMED_WAIT | ROLE_GUESSED_WAIT,
	ROLES_ALL = ROLE_WORK | ROLES_OF_WAITING
};

/* The ranges of one name. */
struct job_phase {
	struct row_key row;
	enum phase_role role;
	size_t order; /* of first appearance */
	size_t column;
	size_t rank_count;
	uint64_t fewest; /* finished on one rank */
	uint64_t most;
	double total_ns;
	double most_self_ns; /* on one rank */
	double extra_ns;     /* on the stragglers, beyond the others */
	struct {
		uint64_t count;
		double self_ns;
	} this_rank;
};

static inline enum range_kind phase_kind(const struct job_phase *phase)
{
	return (enum range_kind)phase->row.scope;
}

/* The phases that every job has, in the order in which they are made. */
enum {
	PHASE_OTHER_WORK,
	PHASE_OTHER_WAITS,
	PHASE_BETWEEN,
	PHASE_FIRST_NAMED
};

/* Each rank files its steps in a row of slots. A slot that all of them filled alike is a round. */
struct job_rounds {
	size_t slot_count;
	double *self_ns; /* by rank, slot and column */
	uint32_t *steps; /* by rank and slot */
	size_t *slots;   /* by round */
	size_t count;
	/* The slots of one rank, on the axis that processes share: each lasts until the next edge. */
	int64_t *edges_ns;
};

enum job_verdict {
	VERDICT_TOO_SHORT,
	VERDICT_UNKNOWN,
	VERDICT_NONE,
	/* From here on, someone is blamed. */
	VERDICT_RANK,
	VERDICT_RANKS,
	VERDICT_HOST,
	VERDICT_MOVING
};

/* Why the verdict is unknown. */
enum job_doubt {
	DOUBT_NONE,
	DOUBT_NO_WAIT,
	DOUBT_FURTHER_WAIT, /* job.suspect looks like one */
	DOUBT_WORK_IN_WAIT,
	DOUBT_NOISE,
	DOUBT_STANDSTILL,
	DOUBT_BUSY_RANK, /* job.busy */
	DOUBT_SILENT_RANK,
	DOUBT_UNSEEN_RANK,
	DOUBT_LOSS, /* job.loss */
	DOUBT_NOT_AWAITED,
	DOUBT_NO_LINKS,
	DOUBT_IMPORTED,
	DOUBT_CLOCKS,
	DOUBT_NO_OVERLAP
};

struct ranks_request {
	const char *const *wait_globs;
	size_t wait_glob_count;
	const char *step_name; /* may be NULL */
};

struct job {
	struct ranks_request asked;

	struct rank_set set;
	struct job_rank *ranks;     /* one for each of the set */
	struct job_rank **compared; /* those that have ranges */
	size_t compared_count;
	struct rank_spans missing;
	bool has_unseen; /* it is known to have further ranks: missing, or left out by a filter */
	struct gaps gaps;
	const struct gap *loss; /* the worst of those that took events away, or NULL */
	bool has_cuts;
	bool may_lack_steps; /* through either, or a time filter */

	struct rows phases;
	struct job_phase **columns; /* the phases that are told apart */
	size_t column_count;
	const struct job_phase *step; /* its end ends a round; NULL if the ranks share no range */
	uint64_t steps_per_round;     /* more than 1 only to bound memory */
	struct job_rounds rounds;

	bool imports_mpi; /* so its calls have no links, and their ends are in doubt */
	bool calls_mpi;
	bool waits_in_mpi;     /* mostly, and not in what the program itself calls a wait */
	struct job_phase beat; /* the step, if that is a call that was found to recur */
	const char *beat_site;
	double coverage;                     /* the fraction of the job that its rounds span */
	struct dictionary calls;             /* see job_shared_call() */
	const struct job_call *slow_code[2]; /* the calls before and after the cause, or NULL */
	char *clocks;                        /* a sentence on how they are lined up, or NULL */
	struct delays *delays;               /* NULL without MPI */
	struct impasse *impasse;             /* likewise */

	enum job_verdict verdict; /* on the rounds, whether or not the job hangs after them */
	enum job_doubt doubt;
	const struct job_phase *guessed_wait; /* the first */
	const struct job_phase *suspect;
	const struct job_phase *cause;
	double cost_ns;
	double length_ns;
	double jitter_ns;              /* of delays that come and go, if a busy host may explain them */
	const struct job_rank *hiccup; /* is not blamed, but was once late by much of the job; or NULL */
	double hiccup_ns;

	double still_ns; /* for how long no rank has moved, if that is unusual; else 0 */
	bool hung;
	const struct job_rank *busy; /* it would count as hung, but this rank may be at work; or NULL */
};

/* A compared rank's self time in a round, by column. */
static inline double *job_round(const struct job *job, size_t rank, size_t round)
{
	return job->rounds.self_ns +
	       (rank * job->rounds.slot_count + job->rounds.slots[round]) * job->column_count;
}

static inline uint32_t job_steps_in(const struct job *job, size_t round)
{
	return job->rounds.steps[job->rounds.slots[round]];
}

/* A round's time, summed over the phases that have one of these roles. */
static inline double job_time_in(const struct job *job, size_t rank, size_t round, enum phase_role roles)
{
	const double *self_ns = job_round(job, rank, round);
	double sum = 0;

	for (size_t i = 0; i < job->column_count; i++)
		sum += job->columns[i]->role & roles ? self_ns[i] : 0;
	return sum;
}

/* As opposed to one that was killed, or left by _exit() with a failure or amid its work. */
static inline bool job_rank_exited(const struct job_rank *rank)
{
	return rank->process->clean_exit || rank->exited_well;
}

static inline bool job_rank_lives(const struct job_rank *rank)
{
	return rank->process->live || rank->process->state_unknown;
}

/* When it was last seen alive, on the axis that processes share. */
static inline double job_rank_end_ns(const struct job_rank *rank)
{
	return (double)rank->process->alive_ns + (double)rank->process->timeline_offset_ns;
}

/* Whether the range is of the thread that speaks for the rank, which may be NULL. */
static inline bool job_speaks(const struct job_rank *rank, const struct libtrace_event *range)
{
	return rank && rank->standing && rank->process == range->process && rank->thread == range->thread;
}

/* Whether no call recurs, so that all of the job is one round. */
static inline bool job_is_one_round(const struct job *job)
{
	return job->step == &job->beat && !job->beat.row.name;
}

/* Five calls may mark only four rounds: what precedes the first can be start-up. */
static inline bool job_has_rounds_enough(const struct job *job)
{
	return job->rounds.count + (job->step == &job->beat) >= JOB_ROUNDS_MIN;
}

static inline void job_list_rank(struct rank_spans *list, const struct job_rank *rank)
{
	rank_spans_add(list, (uint64_t)rank->number, (uint64_t)rank->number);
}

static inline size_t job_blamed_count(const struct job *job)
{
	size_t count = 0;

	for (size_t i = 0; i < job->compared_count; i++)
		count += job->compared[i]->blamed;
	return count;
}

int ranks_ask(struct answer *answer, struct libtrace_reader *reader, struct ranks_request request);

/* Its later steps, in order. */
int job_survey(struct job *job, struct libtrace_reader *reader);
int job_find_periods(struct job *job, struct libtrace_reader *reader);
int job_measure(struct job *job, struct libtrace_reader *reader);
void job_guess_waits(struct job *job);
int job_follow_links(struct job *job, struct libtrace_reader *reader);
void job_find_standstill(struct job *job);
void job_judge(struct job *job);
int job_find_slow_code(struct job *job, struct libtrace_reader *reader);
void job_answer(const struct job *job, struct answer *answer);

/* Why the verdict is unknown, and what limits one that is not. The caller frees them. NULL if nothing does.
 */
char *job_doubt_text(const struct job *job);
char *job_caveat_text(const struct job *job);

/* Takes any async range of the rank's. */
void flight_note(struct job_rank *rank, const struct libtrace_event *range);
/* Leaves those of the process that speaks, in order and apart. */
void flights_merge(struct job_rank *rank);
/* Puts `unlanded` among the open ranges, by its start. */
void flight_list_open(struct job_rank *rank);
bool is_work_during_flight(const char *name);

bool job_is_collective(const struct job *job, enum range_kind kind, const char *domain, const char *name);
/* Whether the ranks lack a step of their own that they all take equally often. */
bool job_lacks_steps(const struct job *job);
/* The one copy of a process's call that stands for the same place in all processes. */
const struct job_call *job_shared_call(struct job *job, struct libtrace_reader *reader,
				       const struct libtrace_process *process, const struct job_call *call);
/* NULL if the process has no rank. */
struct job_rank *job_rank_of(const struct job *job, const struct libtrace_process *process);
/* NULL if it has no trace, or a filter leaves it out. */
struct job_rank *job_rank_numbered(const struct job *job, int64_t number);
/* What is known of a range of the rank's thread that turns out open or cut; NULL if it finishes. */
const struct job_range *job_unfinished(const struct job_rank *rank, const struct libtrace_event *range);
/* NULL if no rank has finished such a range, or if it is past the limit on names. */
const struct job_phase *job_phase_of(const struct job *job, const struct job_range *range);
void job_links_free(struct job *job);
void job_rounds_free(struct job_rounds *rounds);

/* Why the slowest ranges of one name are slow: where the time of slow and typical ones went. */
#pragma once

#include "analysis/model/gaps.h"
#include "analysis/model/rows.h"
#include "analysis/questions/explain/turns.h"
#include "analysis/render/answer.h"
#include "analysis/util/histogram.h"

enum {
	TAIL_LEAST_COUNT = 10,
	TAIL_WORST_MAX = 100
};

/* Ranges are compared in groups. Each of the worst is a group by itself, from GROUP_WORST on. */
enum {
	GROUP_TYPICAL,
	GROUP_SLOW,
	GROUP_WORST
};

struct instance {
	const struct libtrace_process *process;
	uint32_t thread;
	uint32_t tid;
	int64_t ts_ns;
	int64_t dur_ns;
	int64_t self_ns;
	int64_t waiting_ns; /* negative without a CPU time */
	size_t group;
	bool async;
	bool holds_thread;            /* what its thread did meanwhile is part of it */
	bool is_shared;               /* it took turns with others of the name, so nothing is its own */
	uint64_t inference;           /* its number, if it is one */
	const struct task_node *node; /* if it is a task's, or holds any */
	struct turns turns;
	const struct gap *gap;   /* that may have taken events from inside it, or NULL */
	struct instance *longer; /* the nearest before it on its thread that reaches further, or NULL */
	double covered_ns;       /* by the parts found so far */
	double call_ns;          /* in ONNXIFI calls */
	double stalled_ns;       /* within those */
	double operator_ns;      /* of the inferences that it submitted */
};

enum part_kind {
	PART_RANGE,
	PART_OPERATOR,
	PART_UNCOVERED,
	PART_STALL,
	PART_MISSING
};

/* Means over a group's ranges. */
struct cost {
	double ns;
	double waiting_ns;
	double calls;
};

/* The parts of a range do not overlap, and add up to its duration. */
struct tail_part {
	struct row_key row; /* its scope is an enum part_kind */
	bool is_cause;
	struct cost groups[];
};

enum tail_verdict {
	VERDICT_TOO_FEW,
	VERDICT_UNKNOWN,
	VERDICT_NO_TAIL,
	VERDICT_EVEN,
	VERDICT_SPREAD,
	VERDICT_CAUSES
};

struct tail {
	struct libtrace_reader *reader;
	const char *name;
	char *domain;           /* the one chosen, if several NVTX domains have the name; else NULL */
	char *plain_name;       /* the name within that domain */
	char *other_choice;     /* how to ask for one that was not chosen */
	bool among_modules;     /* those domains are Python's */
	unsigned other_authors; /* the set of those who have ranges of the name too, which are not meant */
	struct gaps gaps;
	struct histogram durations;
	uint64_t unfinished;
	int64_t longest_unfinished_ns; /* of those that are no leaked pushes */
	bool takes_turns;              /* ranges of the name do, so one inside another is no recursion */
	bool has_operators;
	bool has_cpu_time;
	struct instance *instances; /* by process, thread and time; one range may be in several groups */
	size_t instance_count;
	struct instance worst[TAIL_WORST_MAX];
	size_t worst_count;
	size_t sizes[GROUP_WORST + TAIL_WORST_MAX];
	struct cost whole[GROUP_WORST];
	struct rows parts;         /* by extra time, greatest first */
	struct tail_part *missing; /* one of them */
	bool has_tail;
	enum tail_verdict verdict;
	char *doubt; /* why the verdict is unknown, and what to do next */
};

/* Fails if no range of this name finished. `inputs` names the traces in shell words, for export commands. */
int explain_ask(struct answer *answer, struct libtrace_reader *reader, const char *name, size_t worst_count,
		const char *inputs);

/* Its steps. */
int tail_survey(struct tail *tail, struct dictionary *unfinished);
int tail_pick(struct tail *tail, const struct dictionary *unfinished, size_t worst_count);
int tail_divide(struct tail *tail);
void tail_answer(const struct tail *tail, const char *inputs, struct answer *answer);

/* Until when what its thread does is part of it; 0 if nothing is. */
static inline int64_t reach_of(const struct instance *instance)
{
	return instance->holds_thread ? instance->ts_ns + instance->dur_ns : 0;
}

/* How many of these, which are in THREAD_ORDER(), come no later than an instant of a thread. */
size_t instances_up_to(const struct instance *instances, size_t count, const struct libtrace_process *process,
		       uint32_t thread, int64_t ts_ns);
/* A range's time off the CPU; negative if it was not recorded. */
int64_t waiting_ns_of(const struct libtrace_event *range);
/* What a group has more of than the typical ones. */
struct cost extra_of(const struct cost *groups, size_t group);
/* Whether an open or cut range had lasted far longer than any that finished. */
bool tail_has_long_unfinished(const struct tail *tail);
/* The part that made one of the worst slow, or NULL if none did. */
const struct tail_part *tail_cause_of_worst(const struct tail *tail, size_t index);

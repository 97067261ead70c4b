/* Why the slowest ranges of one name are slow: where the time of slow and typical ones went. */
#pragma once

#include "analysis/model/rows.h"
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
	int64_t waiting_ns; /* negative without a CPU time */
	size_t group;
	bool async;
	bool holds_thread;  /* what its thread did meanwhile is part of it */
	uint64_t inference; /* its number, if it is one */
	int64_t reach_ns;   /* the latest end among its thread's instances up to this one */
	double call_ns;     /* in ONNXIFI calls */
	double stalled_ns;  /* within those */
	double operator_ns; /* of the inferences that it submitted */
};

enum part_kind {
	PART_RANGE,
	PART_OPERATOR,
	PART_UNCOVERED,
	PART_STALL
};

/* Means over a group's ranges. */
struct amount {
	double ns;
	double waiting_ns;
	double calls;
};

/* The parts of a range do not overlap, and add up to its duration. */
struct tail_part {
	struct row_key row; /* its scope is an enum part_kind */
	bool is_cause;
	struct amount groups[];
};

enum tail_verdict {
	VERDICT_TOO_FEW,
	VERDICT_NO_TAIL,
	VERDICT_EVEN,
	VERDICT_SPREAD,
	VERDICT_CAUSES
};

struct tail {
	struct libtrace_reader *reader;
	const char *name;
	struct histogram durations;
	uint64_t unfinished;
	bool has_operators;
	bool has_cpu_time;
	struct instance *instances; /* by process, thread and time; one range may be in several groups */
	size_t instance_count;
	struct instance worst[TAIL_WORST_MAX];
	size_t worst_count;
	size_t sizes[GROUP_WORST + TAIL_WORST_MAX];
	struct amount whole[GROUP_WORST];
	struct rows parts; /* by extra time, greatest first */
	enum tail_verdict verdict;
};

/* Fails if no range of this name finished. `inputs` names the traces in shell words, for export commands. */
int explain_ask(struct answer *answer, struct libtrace_reader *reader, const char *name, size_t worst_count,
		const char *inputs);

/* Its steps. */
int tail_pick(struct tail *tail, size_t worst_count);
int tail_divide(struct tail *tail);
void tail_answer(const struct tail *tail, const char *inputs, struct answer *answer);

/* A range's time off the CPU; negative if it was not recorded. */
int64_t waiting_ns_of(const struct libtrace_event *range);
/* What a group has more of than the typical ones. */
struct amount extra_of(const struct amount *groups, size_t group);
/* The part that made one of the worst slow, or NULL if none did. */
const struct tail_part *tail_cause_of_worst(const struct tail *tail, size_t index);

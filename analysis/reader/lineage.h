/* Where a process came from: what its notes say of its job, rank and machine, and how two are related. */
#pragma once

#include "analysis/reader/sets.h"
#include "common/launchers.h"
#include "libtrace/reader.h"

/* How long after a parent's last event a child may start, and how far a wall clock may be stepped. */
#define SLACK_NS (60 * (int64_t)NS_PER_SECOND)

/* Names are kept as hashes, since each process is compared with many. 0 is none, or not known. */
struct lineage {
	uint64_t given_id; /* the user's LIBTRACE_RUN_ID */
	uint64_t record;   /* the `tracectl record` that started it */
	uint64_t file;     /* the imported one that it is part of */
	uint64_t repetition;
	uint64_t job;
	uint64_t allocation;
	int64_t requeues; /* -1 if the launcher does not count them */
	int64_t restarts;
	int64_t attempt; /* the most restarts that any process of its launch counts */
	uint64_t host;
	uint64_t boot;
	uint64_t clock;
	uint64_t family;
	uint64_t birth;
	uint64_t task_birth;
	uint64_t task_parent; /* a pid */
	struct rank rank;
	struct rank first_rank; /* before the program set another */
	bool has_late_rank;
	int64_t world_rank; /* as MPI itself says */
	int64_t world_size;
};

uint64_t lineage_hash(const char *name);
void lineage_begin(struct trace *trace);
/* The trace must have its host and its run's id by now. */
void lineage_take_note(struct trace *trace, const struct libtrace_event *note);

/* As one of a job's, which a batch script's is not. */
bool trace_has_rank(const struct trace *trace);
int64_t wall_start(const struct trace *trace);
/* Whether both were alive at some time, by the wall clock. */
bool lived_together(const struct trace *a, const struct trace *b);
/* Whether the later began within a minute of the earlier's end. */
bool lived_nearly_together(const struct trace *a, const struct trace *b);
bool on_same_machine(const struct trace *a, const struct trace *b);
bool on_same_clock(const struct trace *a, const struct trace *b);
bool is_parent_of(const struct trace *parent, const struct trace *child);
/* Whether all their launchers' names and counts agree, whichever `tracectl record` started each. */
bool have_same_ids(const struct trace *a, const struct trace *b);
/* Its letter in /proc, such as T for stopped; 0 unless it, or a later image of it, is alive here. */
char state_in_proc(const struct trace *trace);

/* true_ranks.c: gives each process the rank that the others show it to have. */
void ranks_settle(struct sets *sets);
/* worlds.c: whether MPI has said that it is one of several ranks. */
bool is_in_world(const struct trace *trace);
void worlds_ignore_lone_ranks(const struct sets *sets);
/* Gives such processes MPI's rank, and also those that had a wrong one with them. */
void worlds_correct_ranks(const struct sets *sets);
/* launches.c: gives each process its launch and its run. Returns how many runs there are. */
size_t runs_number(struct sets *sets);

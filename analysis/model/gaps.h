/*
 * What a capture lacks. Every reader's warnings and every verdict ask here, so that missing evidence is never
 * taken for good news.
 */
#pragma once

#include "analysis/model/summary.h"

#define BROKEN_CAPTURE "the capture cannot be judged: %s"

/* In the order in which they are given as a reason. */
enum gap_kind {
	GAP_FAILED_COMMAND,
	GAP_RUNNING,
	GAP_WRITE_FAILED,
	GAP_DROPPED,
	GAP_DAMAGED,
	GAP_MISSING_RINGS,
	GAP_EMPTY,
	GAP_CRASHED,
	GAP_DIED_IN_RANGE,
	GAP_MISSING_CIRCLE,
	GAP_MISSING_RANKS,
	GAP_OVERWRITTEN,
	GAP_UNREADABLE,
	GAP_MISSING_NODES,
	GAP_FAILED_EXIT,
	GAP_UNKNOWN_END,
	GAP_UNSEEN_END,
	GAP_ENDED_IN_FUNCTION,
	GAP_UNMATCHED,
	GAP_OPEN,
	GAP_CUT,
	GAP_LATE,
	GAP_SKIPPED,
	GAP_KINDS
};

enum gap_effect {
	GAP_HARMLESS, /* no verdict depends on it, unless on the very ranges that it concerns */
	GAP_PARTIAL,  /* what survives can prove a fault, but not that there is none */
	GAP_BREAKS,   /* a gate gives no verdict at all */
};

extern const struct gap_description {
	const char *key; /* for programs */
	enum gap_effect effect;
	bool is_loss; /* events that happened are not here, as opposed to a run that went badly or goes on */
	const char *advice; /* what to record next, as a clause */
	/* Every reader warns "HEADING: COUNT (MEANING)". NULL for what its tables, or only a verdict, tell.
	 */
	const char *heading;
	const char *meaning; /* NULL has them warn "HEADING: WHAT" of each gap */
} gap_kinds[GAP_KINDS];

struct gap {
	enum gap_kind kind;
	const struct libtrace_process *process; /* NULL if it belongs to none of the reader's */
	/* Where events may be missing, on the process's clock. INT64_MIN and INT64_MAX where no bound is
	 * known. */
	int64_t from_ns;
	int64_t to_ns;
	uint64_t count; /* of records, chunks, ranks or ranges; else 1 */
	char *what;     /* a clause, such as "process 12 is still running" */
	bool accepted;  /* by the user of a gate, so it is never the worst */
};

/* What the user of a gate takes as harmless. Both have a bit for each kind. */
struct tolerance {
	unsigned accepted;
	unsigned told; /* a comparison reads many runs, and warns once */
};

struct gaps {
	struct gap *items; /* by process; those of no process come last */
	size_t count;
};

/*
 * Call it after a read, which is what finds damage. Filters on names and categories hide no gap. Open and cut
 * ranges are known only from a summary, which may be NULL.
 */
struct gaps gaps_find(struct libtrace_reader *reader, const struct summary *summary);
void gaps_free(struct gaps *gaps);

uint64_t gaps_count(const struct gaps *gaps, enum gap_kind kind);
/* The gap to give as a reason, among those with at least this effect; NULL if there is none. */
const struct gap *gaps_worst(const struct gaps *gaps, enum gap_effect least);
/* The same among the losses. */
const struct gap *gaps_worst_loss(const struct gaps *gaps);
/* A gap that may have taken events from inside this stretch of the process, or NULL. */
const struct gap *gaps_within(const struct gaps *gaps, const struct libtrace_process *process,
			      int64_t from_ns, int64_t to_ns);
/* What is missing and what to record next, as two clauses that the caller frees. NULL for no gap. */
char *gap_reason(const struct gap *gap);

/* Adds the kinds in a value of --accept. */
int tolerance_add(struct tolerance *tolerance, const char *kinds);
void gaps_accept(struct gaps *gaps, const struct tolerance *tolerance);
/* gap_reason(), for a gate that has that option. */
char *gap_refusal(const struct gap *gap);
/* For a gate: warns of what it accepted, and of processes whose end may have been a crash. */
void gaps_warn_for_gate(const struct gaps *gaps, struct tolerance *tolerance);
/*
 * The reason why the capture is not whole, for a gate that can use no less; NULL if it is whole. `tolerance`
 * is NULL for one without that option.
 */
char *why_broken(struct libtrace_reader *reader, bool has_cuts, struct tolerance *tolerance);

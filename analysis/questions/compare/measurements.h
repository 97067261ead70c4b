/*
 * The runs of a comparison's two sides, each reduced to a few figures for every name.
 *
 * Calls within one run are not independent: they share a machine's mood and a memory layout. So a verdict
 * never rests on calls, only on runs, and a run is forgotten once it has given its median, total and p99.
 */
#pragma once

#include "analysis/model/gaps.h"
#include "analysis/model/provenance.h"
#include "analysis/model/rows.h"
#include "analysis/model/total.h"
#include "analysis/questions/compare/timings.h"

enum side {
	SIDE_BASE,
	SIDE_NEW,
	SIDES
};

/* One quantity, run by run. */
struct history {
	struct figures *runs[SIDES];
	size_t run_counts[SIDES]; /* the quantity is in no later run */
	double spent_ns[SIDES];   /* in all runs and calls, skipped or not */
	struct timings pending;   /* only in the share of the run that is being read */
};

/* A name's ranges directly inside another's. */
struct nesting {
	struct measured_name *parent;
	struct measured_name *child;
	struct history time;
};

/* How far the comparison got with a name. */
enum standing {
	STANDING_IGNORED, /* it is not gated, never finished, or had all its calls skipped */
	STANDING_GATED,
	STANDING_COMPARED,
	STANDING_DECIDED,
};

struct measured_name {
	struct row_key row;
	size_t index;
	bool gated; /* the others only help to explain a change */
	bool is_inference;
	bool takes_turns; /* so what lies inside its ranges may be another's */
	enum standing standing;
	double unfinished_ns[SIDES]; /* what was seen of its open and cut ranges, in all runs */
	struct history time;
	struct history self;
	struct total total; /* only in a share */
	struct nesting **children;
	size_t child_count;
};

struct measured_run {
	struct provenance provenance;
	char *path;        /* on the first of the runs that were read from it; else NULL */
	double peak_bytes; /* summed over its processes; 0 if no counter gave it */
	size_t process_count;
};

struct measuring {
	uint64_t skip;
	const char **patterns; /* of the gated names; none means all */
	size_t pattern_count;
	const struct dictionary *aliases; /* NULL, or for a gated name the text of the row that it joins */
	struct tolerance *tolerance;
};

struct measurements {
	struct measuring asked;
	struct rows names;
	size_t gated_count;
	struct dictionary nestings;
	struct measured_run *runs[SIDES];
	size_t run_counts[SIDES];
	bool has_imports;
};

struct measurements measurements_new(struct measuring asked);
/* Adds the reader's runs to one side. Returns NULL, or why a gate cannot use them, which the caller frees. */
char *measurements_add(struct measurements *all, enum side side, struct libtrace_reader *reader,
		       const char *path);
void measurements_free(struct measurements *all);

/* All zero for a run that lacks the quantity. */
static inline struct figures history_at(const struct history *history, enum side side, size_t run)
{
	return run < history->run_counts[side] ? history->runs[side][run] : (struct figures){0};
}

static inline const char *side_name(enum side side)
{
	return side == SIDE_BASE ? "base" : "new";
}

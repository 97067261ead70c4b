/* The runs of a comparison's two sides, each reduced to a few figures for every name. */
#pragma once

#include "analysis/model/provenance.h"
#include "analysis/questions/compare/timings.h"
#include "analysis/util/dictionary.h"

enum side {
	SIDE_BASE,
	SIDE_NEW,
	SIDES
};

/* One quantity, run by run. */
struct history {
	struct figures *runs[SIDES];
	size_t run_counts[SIDES]; /* the quantity is in no later run */
	struct timings pending;
};

/* A name's ranges directly inside another's. */
struct nesting {
	struct sampled_name *child;
	struct history time;
};

struct sampled_name {
	const char *category;
	const char *name;
	bool gated; /* the others only help to explain a change */
	bool is_inference;
	struct history time;
	struct history self;
	struct nesting **children;
	size_t child_count;
};

struct sampled_run {
	struct origin origin;
	double peak_bytes; /* summed over its processes; 0 if none was sampled */
};

/* Begin with SAMPLES_EMPTY, and set the first three members. */
struct samples {
	uint64_t skip;
	const char **patterns; /* of the gated names; none means all */
	size_t pattern_count;

	struct dictionary names;
	size_t gated_count;
	struct dictionary nestings;
	struct sampled_run *runs[SIDES];
	size_t run_counts[SIDES];
};

#define SAMPLES_EMPTY                                                 \
	{                                                             \
		.names = {.value_size = sizeof(struct sampled_name)}, \
		.nestings = {.value_size = sizeof(struct nesting)},   \
	}

/* Adds the reader's runs to one side. Returns NULL, or why a gate cannot use them, which the caller frees. */
char *samples_add(struct samples *samples, enum side side, struct libtrace_reader *reader);
void samples_free(struct samples *samples);

/* All zero for a run that lacks the quantity. */
static inline struct figures history_at(const struct history *history, enum side side, size_t run)
{
	return run < history->run_counts[side] ? history->runs[side][run] : (struct figures){0};
}

static inline const char *side_name(enum side side)
{
	return side == SIDE_BASE ? "base" : "new";
}

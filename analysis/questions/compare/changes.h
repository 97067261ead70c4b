/* What changed between two sides: the verdicts, their causes, and the names and counts that differ. */
#pragma once

#include "analysis/questions/compare/measurements.h"
#include "analysis/questions/compare/significance.h"
#include "analysis/render/answer.h"

enum gate_metric {
	GATE_MEDIAN,
	GATE_TOTAL,
	GATE_SELF,
	GATE_P99,
	GATE_MEMORY,
	GATE_METRICS
};

extern const char *const gate_metric_names[GATE_METRICS];

struct change {
	struct row_key key;
	enum gate_metric metric;
	struct measured_name *measured; /* NULL for memory */
	struct comparison comparison;
	const struct measured_name *cause; /* if it is slower: whose self time grew, perhaps its own */
	bool left_unfinished; /* it is inconclusive because new runs left more of its ranges open or cut */
};

/* How often a name occurs, if that is worth telling. */
struct occurrence {
	const struct measured_name *measured;
	enum occurrence_kind {
		NAME_APPEARED,
		NAME_VANISHED,
		NAME_INTERMITTENT,
		NAME_SKIPPED,
		NAME_RECOUNTED,
	} kind;
	size_t runs[SIDES];  /* that have it */
	double calls[SIDES]; /* their median */
};

/* Of each side's gated time. */
struct coverage {
	double compared[SIDES];
	double decided[SIDES];
	const struct measured_name *missed[SIDES]; /* has the most time that was not compared; or NULL */
};

struct changes {
	/* The question. */
	struct measurements measurements;
	struct dictionary aliases; /* of names with ids */
	unsigned metrics;          /* a bit for each */
	struct judging judging;
	struct tolerance tolerance;
	bool strict;
	const char *memory_filter; /* an option that may leave out the samples of memory, or NULL */

	/* The answer. */
	char *broken; /* why there is none */
	char *machines_differ;
	struct coverage coverage;
	char *uncompared;    /* why the rows do not speak for all the time, and what to do; or NULL */
	struct change *rows; /* causes first, then other slower, faster, inconclusive and unchanged ones */
	size_t row_count;
	size_t verdict_counts[VERDICT_INCONCLUSIVE + 1];
	struct occurrence *occurrences;
	size_t occurrence_count;
};

/* Judges the measurements, unless `broken` is set already. */
void changes_judge(struct changes *changes);
/* `command` names the JUnit suite. */
void changes_answer(const struct changes *changes, struct answer *answer, const char *command);
void changes_free(struct changes *changes);

/* The range whose self time explains why a row of time is slower. */
const struct measured_name *changes_find_cause(const struct changes *changes, const struct change *row);

/* Once the names have their standing. */
struct coverage coverage_of(const struct measurements *measurements);

static inline bool changes_judge_time(const struct changes *changes)
{
	return changes->metrics != 1U << GATE_MEMORY;
}

static inline bool is_slower_by_child(const struct change *row)
{
	return row->cause && row->cause != row->measured;
}

/* What changed between two sides: the verdicts, their causes, and the names and counts that differ. */
#pragma once

#include "analysis/questions/compare/measurements.h"
#include "analysis/questions/compare/significance.h"
#include "analysis/render/page.h"
#include "analysis/util/message.h"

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
	const char *category;
	const char *name;
	enum gate_metric metric;
	const struct sampled_name *sampled; /* NULL for memory */
	struct comparison comparison;
	const struct sampled_name *cause; /* if it is slower: whose self time grew, perhaps its own */
};

/* How often a name occurs, if that is worth telling. */
struct occurrence {
	const struct sampled_name *sampled;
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

struct changes {
	/* The question. */
	struct samples samples;
	unsigned metrics; /* a bit for each */
	struct judging judging;
	bool strict;

	/* The answer. */
	char *broken; /* why there is none */
	char *machines_differ;
	struct change *rows; /* causes first, then other slower, faster, inconclusive and unchanged ones */
	size_t row_count;
	size_t verdict_counts[VERDICT_INCONCLUSIVE + 1];
	struct occurrence *occurrences;
	size_t occurrence_count;
};

/* Answers from the samples, unless `broken` is set already. */
void changes_judge(struct changes *changes);
enum exit_status changes_status(const struct changes *changes);
void changes_free(struct changes *changes);

/* The range whose self time explains why a row of time is slower. */
const struct sampled_name *changes_find_cause(const struct changes *changes, const struct change *row);

static inline bool is_slower_by_child(const struct change *row)
{
	return row->cause && row->cause != row->sampled;
}

void changes_write_page(const struct changes *changes, struct page *page);
void changes_write_json(const struct changes *changes, FILE *out);
void changes_write_junit(const struct changes *changes, const char *command, FILE *out);

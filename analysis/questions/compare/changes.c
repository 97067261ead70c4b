#include "analysis/questions/compare/changes.h"

#include "analysis/questions/compare/log_ratios.h"

#include <math.h>
#include <string.h>

const char *const gate_metric_names[GATE_METRICS] = {"median", "total", "self", "p99", "memory"};

static bool same_place(const struct measured_run *a, const struct measured_run *b)
{
	return a->provenance.place.batch && a->provenance.place.batch == b->provenance.place.batch &&
	       a->provenance.place.number == b->provenance.place.number;
}

/* For each base run, the new run that `compare` made with it; NULL unless all runs are in such pairs. */
static size_t *find_partners(const struct measurements *measurements)
{
	size_t count = measurements->run_counts[SIDE_BASE];
	size_t *partners;

	if (count != measurements->run_counts[SIDE_NEW])
		return NULL;
	partners = allocate(count, sizeof(size_t));
	for (size_t i = 0; i < count; i++) {
		while (!same_place(&measurements->runs[SIDE_BASE][i],
				   &measurements->runs[SIDE_NEW][partners[i]])) {
			if (++partners[i] == count) {
				free(partners);
				return NULL;
			}
		}
	}
	return partners;
}

static char *machine_differences(const struct measurements *measurements)
{
	const struct provenance *first = &measurements->runs[SIDE_BASE][0].provenance;
	char *all = NULL;

	for (enum machine_fact fact = 0; fact < MACHINE_FACTS; fact++) {
		char *difference = NULL;
		char *earlier = all;

		for (enum side side = 0; side < SIDES; side++)
			for (size_t i = 0; i < measurements->run_counts[side] && !difference; i++)
				difference = provenance_difference(
					first, &measurements->runs[side][i].provenance, fact);
		if (!difference)
			continue;
		all = text_format("%s%s%s", earlier ?: "", earlier ? "; " : "", difference);
		free(earlier);
		free(difference);
	}
	return all;
}

/* judge() has one floor for the family, and ours is a time: this puts it below a byte. */
static double unit_of(const struct changes *changes, const struct change *row)
{
	return row->metric == GATE_MEMORY ? changes->judging.floor + 1 : 1;
}

/* NaN if the run has no such value. */
static double value_of(const struct changes *changes, const struct change *row, enum side side, size_t run)
{
	struct figures figures;

	if (row->metric == GATE_MEMORY)
		return changes->measurements.runs[side][run].peak_bytes * unit_of(changes, row) ?: NAN;
	figures =
		history_at(row->metric == GATE_SELF ? &row->measured->self : &row->measured->time, side, run);
	if (!figures.kept)
		return NAN;
	return row->metric == GATE_MEDIAN ? figures.median_ns
	       : row->metric == GATE_P99  ? figures.p99_ns
					  : figures.total_ns;
}

/* Takes the runs that have a value, or the pairs in which both have. */
static bool add_row(struct changes *changes, struct change row, const size_t *partners)
{
	double *values[SIDES];
	size_t counts[SIDES] = {0};

	for (enum side side = 0; side < SIDES; side++) {
		values[side] = allocate(changes->measurements.run_counts[side], sizeof(double));
		for (size_t i = 0; i < changes->measurements.run_counts[side]; i++) {
			size_t runs[SIDES] = {i, partners ? partners[i] : i};
			double value = value_of(changes, &row, side, runs[side]);

			if (!isnan(value) &&
			    !(partners && isnan(value_of(changes, &row, !side, runs[!side]))))
				values[side][counts[side]++] = value;
		}
	}
	if (!counts[SIDE_BASE] || !counts[SIDE_NEW]) {
		free(values[SIDE_BASE]);
		free(values[SIDE_NEW]);
		return false;
	}
	row.comparison = (struct comparison){.base = values[SIDE_BASE],
					     .candidate = values[SIDE_NEW],
					     .base_runs = counts[SIDE_BASE],
					     .candidate_runs = counts[SIDE_NEW]};
	*APPEND(changes->rows, changes->row_count) = row;
	return true;
}

static void note_occurrence(struct changes *changes, const struct measured_name *name)
{
	struct occurrence found = {.measured = name};
	bool intermittent = false;
	bool skipped = false;

	for (enum side side = 0; side < SIDES; side++) {
		SCOPED double *calls = allocate(changes->measurements.run_counts[side], sizeof(double));

		for (size_t run = 0; run < changes->measurements.run_counts[side]; run++) {
			struct figures figures = history_at(&name->time, side, run);

			if (figures.calls)
				calls[found.runs[side]++] = figures.calls;
			intermittent |= !figures.calls;
			skipped |= figures.calls && !figures.kept;
		}
		found.calls[side] = median_of(calls, found.runs[side]);
	}
	found.kind = !found.runs[SIDE_BASE]  ? NAME_APPEARED
		     : !found.runs[SIDE_NEW] ? NAME_VANISHED
		     : intermittent          ? NAME_INTERMITTENT
		     : skipped               ? NAME_SKIPPED
					     : NAME_RECOUNTED;
	if ((found.runs[SIDE_BASE] || found.runs[SIDE_NEW]) &&
	    (found.kind != NAME_RECOUNTED || found.calls[SIDE_BASE] != found.calls[SIDE_NEW]))
		*APPEND(changes->occurrences, changes->occurrence_count) = found;
}

static int by_name(const void *left, const void *right)
{
	return row_key_order(*(const struct row_key *const *)left, *(const struct row_key *const *)right);
}

/* In order of name, so that nothing depends on which side was read first. */
static void add_names(struct changes *changes, const size_t *partners)
{
	const struct dictionary *names = &changes->measurements.names.all;
	SCOPED const struct measured_name **sorted = allocate(names->count, sizeof(void *));

	for (size_t i = 0; i < names->count; i++)
		sorted[i] = names->values[i];
	qsort(sorted, names->count, sizeof(void *), by_name);
	for (size_t i = 0; i < names->count; i++) {
		const struct measured_name *name = sorted[i];

		if (!name->gated)
			continue;
		note_occurrence(changes, name);
		for (enum gate_metric metric = 0; metric < GATE_MEMORY; metric++)
			if (changes->metrics & 1U << metric)
				add_row(changes,
					(struct change){name->row.category, name->row.name, metric,
							.measured = name},
					partners);
	}
}

static int urgency(const struct change *row)
{
	static const int ranks[] = {[VERDICT_SLOWER] = 0,
				    [VERDICT_FASTER] = 2,
				    [VERDICT_INCONCLUSIVE] = 3,
				    [VERDICT_UNCHANGED] = 4};

	return ranks[row->comparison.verdict] + is_slower_by_child(row);
}

static int urgent_first(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	return urgency(a) - urgency(b)
		       ?: (int)a->metric - (int)b->metric
		       ?: ORDER(b->comparison.base_value, a->comparison.base_value)
		       ?: strcmp(a->name, b->name) ?: strcmp(a->category, b->category);
}

static void judge_rows(struct changes *changes)
{
	SCOPED struct comparison *family = allocate(changes->row_count, sizeof(*family));

	for (size_t i = 0; i < changes->row_count; i++)
		family[i] = changes->rows[i].comparison;
	judge(family, changes->row_count, changes->judging);
	for (size_t i = 0; i < changes->row_count; i++) {
		struct change *row = &changes->rows[i];

		row->comparison = family[i];
		row->comparison.base_value /= unit_of(changes, row);
		row->comparison.candidate_value /= unit_of(changes, row);
		changes->verdict_counts[family[i].verdict]++;
		if (family[i].verdict == VERDICT_SLOWER && row->measured)
			row->cause = changes_find_cause(changes, row);
	}
	qsort(changes->rows, changes->row_count, sizeof(*changes->rows), urgent_first);
}

void changes_judge(struct changes *changes)
{
	static const struct change memory = {"process_memory_hwm", "peak memory", .metric = GATE_MEMORY};
	SCOPED size_t *partners = NULL;

	if (changes->broken)
		return;
	partners = find_partners(&changes->measurements);
	changes->judging.paired = partners;
	changes->machines_differ = machine_differences(&changes->measurements);
	add_names(changes, partners);
	if (!changes->row_count && changes->metrics != 1U << GATE_MEMORY)
		changes->broken =
			text_format("nothing to compare: no name has finished ranges on both sides%s",
				    changes->measurements.asked.skip ? ", beyond those skipped" : "");
	else if (changes->metrics & 1U << GATE_MEMORY && !add_row(changes, memory, partners))
		changes->broken =
			text_copy("memory was not sampled: it needs LIBTRACE_COUNTERS above 0, and the "
				  "category process_memory_hwm");
	else
		judge_rows(changes);
}

void changes_free(struct changes *changes)
{
	for (size_t i = 0; i < changes->row_count; i++) {
		free((void *)changes->rows[i].comparison.base);
		free((void *)changes->rows[i].comparison.candidate);
	}
	free(changes->rows);
	free(changes->occurrences);
	free(changes->broken);
	free(changes->machines_differ);
	free(changes->measurements.asked.patterns);
	measurements_free(&changes->measurements);
}

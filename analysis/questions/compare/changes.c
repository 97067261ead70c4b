#include "analysis/questions/compare/changes.h"

#include "analysis/questions/compare/ids.h"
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
static bool try_take_values(const struct changes *changes, struct change *row, const size_t *partners)
{
	double *values[SIDES];
	size_t counts[SIDES] = {0};

	for (enum side side = 0; side < SIDES; side++) {
		values[side] = allocate(changes->measurements.run_counts[side], sizeof(double));
		for (size_t i = 0; i < changes->measurements.run_counts[side]; i++) {
			size_t runs[SIDES] = {i, partners ? partners[i] : i};
			double value = value_of(changes, row, side, runs[side]);

			if (!isnan(value) && !(partners && isnan(value_of(changes, row, !side, runs[!side]))))
				values[side][counts[side]++] = value;
		}
	}
	if (!counts[SIDE_BASE] || !counts[SIDE_NEW]) {
		free(values[SIDE_BASE]);
		free(values[SIDE_NEW]);
		return false;
	}
	row->comparison = (struct comparison){.base = values[SIDE_BASE],
					      .candidate = values[SIDE_NEW],
					      .base_runs = counts[SIDE_BASE],
					      .candidate_runs = counts[SIDE_NEW]};
	return true;
}

static void free_values(const struct change *row)
{
	free((void *)row->comparison.base);
	free((void *)row->comparison.candidate);
}

static bool add_row(struct changes *changes, struct change row, const size_t *partners)
{
	if (!try_take_values(changes, &row, partners))
		return false;
	*APPEND(changes->rows, changes->row_count) = row;
	if (row.measured)
		row.measured->standing = STANDING_COMPARED;
	return true;
}

static void note_occurrence(struct changes *changes, struct measured_name *name)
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
	if (!found.runs[SIDE_BASE] && !found.runs[SIDE_NEW])
		return;
	name->standing = found.kind == NAME_SKIPPED ? STANDING_IGNORED : STANDING_GATED;
	if (found.kind != NAME_RECOUNTED || found.calls[SIDE_BASE] != found.calls[SIDE_NEW])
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
	SCOPED struct measured_name **sorted = allocate(names->count, sizeof(void *));

	for (size_t i = 0; i < names->count; i++)
		sorted[i] = names->values[i];
	qsort(sorted, names->count, sizeof(void *), by_name);
	for (size_t i = 0; i < names->count; i++) {
		struct measured_name *name = sorted[i];

		if (!name->gated)
			continue;
		note_occurrence(changes, name);
		for (enum gate_metric metric = 0; metric < GATE_MEMORY; metric++)
			if (changes->metrics & 1U << metric)
				add_row(changes, (struct change){name->row, metric, .measured = name},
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
		       ?: row_key_order(&a->key, &b->key);
}

/*
 * A range that hangs is in no figure, so it makes its name look no slower, or even faster. Leaked pushes and
 * a window's edges leave ranges unfinished on both sides, by amounts that vary.
 */
static bool is_left_unfinished(const struct changes *changes, const struct measured_name *name)
{
	const size_t *runs = changes->measurements.run_counts;
	double usual_ns = (2 * name->unfinished_ns[SIDE_BASE] +
			   changes->judging.threshold * name->time.spent_ns[SIDE_BASE]) /
			  (double)runs[SIDE_BASE];

	return name->unfinished_ns[SIDE_NEW] / (double)runs[SIDE_NEW] > usual_ns + changes->judging.floor;
}

static void settle(struct changes *changes, struct change *row)
{
	struct comparison *judged = &row->comparison;

	judged->base_value /= unit_of(changes, row);
	judged->candidate_value /= unit_of(changes, row);
	if (row->measured && judged->verdict == VERDICT_SLOWER) {
		row->cause = changes_find_cause(changes, row);
	} else if (row->measured && is_left_unfinished(changes, row->measured)) {
		row->left_unfinished = true;
		judged->verdict = VERDICT_INCONCLUSIVE;
		judged->runs_needed = 0;
	}
	if (row->measured && judged->verdict != VERDICT_INCONCLUSIVE)
		row->measured->standing = STANDING_DECIDED;
	changes->verdict_counts[judged->verdict]++;
}

static void judge_rows(struct changes *changes)
{
	SCOPED struct comparison *family = allocate(changes->row_count, sizeof(*family));

	for (size_t i = 0; i < changes->row_count; i++)
		family[i] = changes->rows[i].comparison;
	judge(family, changes->row_count, changes->judging);
	for (size_t i = 0; i < changes->row_count; i++) {
		changes->rows[i].comparison = family[i];
		settle(changes, &changes->rows[i]);
	}
	SORT(changes->rows, changes->row_count, urgent_first);
}

static char *pairing_advice(const struct coverage *coverage)
{
	const struct measured_name *const *missed = coverage->missed;
	SCOPED char *option = NULL;

	if (!missed[SIDE_BASE] || !missed[SIDE_NEW] ||
	    !strcmp(missed[SIDE_BASE]->row.name, missed[SIDE_NEW]->row.name))
		return text_copy(
			"put a range around the work on both sides, or choose what to judge with --name");
	option = ids_group_option(missed[SIDE_BASE]->row.name, missed[SIDE_NEW]->row.name);
	return text_format("join names that mean the same, as with %s, or choose what to judge with --name",
			   option);
}

/* A change as large as the threshold could hide in more than that much of the time. */
static void judge_coverage(struct changes *changes)
{
	const struct coverage *coverage = &changes->coverage;
	const double *compared = coverage->compared;
	const struct measured_name *missed = coverage->missed[compared[SIDE_NEW] <= compared[SIDE_BASE]];
	SCOPED char *advice = NULL;
	SCOPED char *title = NULL;

	if (!missed || 1 - fmin(compared[SIDE_BASE], compared[SIDE_NEW]) <= changes->judging.threshold)
		return;
	advice = pairing_advice(coverage);
	title = name_title(missed->row.domain, missed->row.name);
	changes->uncompared = text_format(
		"only %.0f%% of the base runs' time and %.0f%% of the new runs' was compared, as names such as '%s' "
		"have no finished range to pair with; %s",
		floor(100 * compared[SIDE_BASE]), floor(100 * compared[SIDE_NEW]), title, advice);
	if (fmax(compared[SIDE_BASE], compared[SIDE_NEW]) < 0.5 && !changes->verdict_counts[VERDICT_SLOWER])
		changes->broken = text_copy(changes->uncompared);
}

/* Names that were joined for their ids may be unlike, and a percentile of them all misses a few that grew. */
static char *hidden_growth(const struct changes *changes, const struct change *row, const size_t *partners)
{
	struct change total = {row->key, GATE_TOTAL, .measured = row->measured};
	const struct comparison *judged = &total.comparison;
	SCOPED char *title = NULL;

	if ((row->metric != GATE_MEDIAN && row->metric != GATE_P99) ||
	    row->comparison.verdict == VERDICT_SLOWER ||
	    !dictionary_find(&changes->aliases, row->key.name, strlen(row->key.name)) ||
	    !try_take_values(changes, &total, partners))
		return NULL;
	judge(&total.comparison, 1, changes->judging);
	free_values(&total);
	if (judged->verdict != VERDICT_SLOWER ||
	    judged->low <= fmax(changes->judging.threshold, row->comparison.change))
		return NULL;
	title = name_title(row->key.domain, row->key.name);
	return text_format(
		"the names that are joined as '%s' take %.0f%% longer in all, which their %s does not show; "
		"judge that with --metric total, or keep unlike names apart with --group",
		title, 100 * judged->change, gate_metric_names[row->metric]);
}

static void judge_joined_rows(struct changes *changes, const size_t *partners)
{
	if (changes->metrics & 1U << GATE_TOTAL)
		return;
	for (size_t i = 0; i < changes->row_count && !changes->uncompared; i++)
		changes->uncompared = hidden_growth(changes, &changes->rows[i], partners);
}

static char *nothing_to_compare(const struct changes *changes)
{
	SCOPED char *advice = pairing_advice(&changes->coverage);

	return text_format("nothing to compare: no name has finished ranges on both sides%s; %s",
			   changes->measurements.asked.skip ? ", beyond those skipped" : "", advice);
}

static char *no_memory(const struct changes *changes)
{
	if (changes->memory_filter)
		return text_format("no sample of memory is left after --%s: judge memory without that filter",
				   changes->memory_filter);
	return text_copy("memory was not sampled: it needs LIBTRACE_COUNTERS above 0, and the "
			 "category process_memory_hwm");
}

void changes_judge(struct changes *changes)
{
	static const struct change memory = {{"process_memory_hwm", "peak memory", "", 0, "", false},
					     .metric = GATE_MEMORY};
	SCOPED size_t *partners = NULL;
	bool has_rows;
	bool has_memory;

	if (changes->broken)
		return;
	partners = find_partners(&changes->measurements);
	changes->judging.paired = partners;
	changes->machines_differ = machine_differences(&changes->measurements);
	add_names(changes, partners);
	has_rows = changes->row_count;
	has_memory = changes->metrics & 1U << GATE_MEMORY && add_row(changes, memory, partners);
	judge_rows(changes);
	if (changes_judge_time(changes))
		changes->coverage = coverage_of(&changes->measurements);
	if (changes_judge_time(changes) && !has_rows)
		changes->broken = nothing_to_compare(changes);
	else if (changes->metrics & 1U << GATE_MEMORY && !has_memory)
		changes->broken = no_memory(changes);
	else
		judge_coverage(changes);
	if (!changes->broken)
		judge_joined_rows(changes, partners);
}

void changes_free(struct changes *changes)
{
	for (size_t i = 0; i < changes->row_count; i++)
		free_values(&changes->rows[i]);
	free(changes->rows);
	free(changes->occurrences);
	free(changes->broken);
	free(changes->uncompared);
	dictionary_free(&changes->aliases);
	free(changes->machines_differ);
	free(changes->measurements.asked.patterns);
	measurements_free(&changes->measurements);
}

/* A comparison as an answer. */
#include "analysis/model/authors.h"
#include "analysis/model/events.h"
#include "analysis/questions/compare/changes.h"

#include <math.h>

/* Of each verdict: a pull request's comment has a size limit. */
enum {
	MARKDOWN_ROWS_MAX = 50
};

static const char *const verdict_names[] = {[VERDICT_UNCHANGED] = "unchanged",
					    [VERDICT_SLOWER] = "slower",
					    [VERDICT_FASTER] = "faster",
					    [VERDICT_INCONCLUSIVE] = "inconclusive"};
static const char *const occurrence_names[] = {[NAME_APPEARED] = "appeared",
					       [NAME_VANISHED] = "vanished",
					       [NAME_INTERMITTENT] = "in some runs only",
					       [NAME_SKIPPED] = "all calls skipped",
					       [NAME_RECOUNTED] = "count changed"};

static bool leaves_doubt(const struct changes *changes)
{
	return changes->verdict_counts[VERDICT_INCONCLUSIVE] || changes->uncompared;
}

static const char *overall(const struct changes *changes)
{
	const size_t *counts = changes->verdict_counts;

	if (changes->broken)
		return "broken";
	return verdict_names[counts[VERDICT_SLOWER]   ? VERDICT_SLOWER
			     : leaves_doubt(changes)  ? VERDICT_INCONCLUSIVE
			     : counts[VERDICT_FASTER] ? VERDICT_FASTER
						      : VERDICT_UNCHANGED];
}

static enum exit_status status_of(const struct changes *changes)
{
	if (changes->broken)
		return STATUS_UNUSABLE;
	if (changes->verdict_counts[VERDICT_SLOWER])
		return STATUS_GATE_FAILED;
	return changes->strict && leaves_doubt(changes) ? STATUS_INCONCLUSIVE : STATUS_DONE;
}

static struct short_text amount(const struct change *row, double value)
{
	return row->metric == GATE_MEMORY ? human_bytes(value) : human_time(value);
}

static struct short_text percent(double fraction)
{
	return short_format("%+.1f%%", round(1000 * fraction) / 10 + 0.0);
}

static struct value finite_or_unknown(double value)
{
	return known_if(isfinite(value), value_real(value));
}

static char *interval_text(const struct comparison *comparison)
{
	if (!isfinite(comparison->low) || !isfinite(comparison->high))
		return text_copy("unknown");
	return text_format("%s to %s", percent(comparison->low).text, percent(comparison->high).text);
}

static char *verdict_text(const struct change *row)
{
	if (is_slower_by_child(row)) {
		SCOPED char *cause = name_title(row->cause->row.domain, row->cause->row.name);

		return text_format("slower because of %s", cause);
	}
	if (row->left_unfinished)
		return text_copy("inconclusive: new runs leave it open or cut");
	if (row->comparison.runs_needed)
		return text_format("inconclusive: needs about %zu runs", row->comparison.runs_needed);
	if (row->comparison.verdict == VERDICT_SLOWER)
		return text_copy(row->measured ? "SLOWER" : "LARGER");
	if (row->comparison.verdict == VERDICT_FASTER && !row->measured)
		return text_copy("smaller");
	return text_copy(verdict_names[row->comparison.verdict]);
}

/* A parent is not blamed, unless no failing case would name its cause. */
static enum case_outcome outcome_of(const struct changes *changes, const struct change *row)
{
	if (row->comparison.verdict == VERDICT_INCONCLUSIVE)
		return changes->strict ? CASE_FAILED : CASE_SKIPPED;
	if (row->comparison.verdict != VERDICT_SLOWER)
		return CASE_PASSED;
	for (size_t i = 0; is_slower_by_child(row) && i < changes->row_count; i++)
		if (changes->rows[i].measured == row->cause && changes->rows[i].cause == row->cause)
			return CASE_SKIPPED;
	return CASE_FAILED;
}

static void add_change(const struct changes *changes, const struct change *row, struct answer *answer,
		       struct table *table)
{
	const struct comparison *judged = &row->comparison;
	struct short_text base = amount(row, judged->base_value);
	struct short_text new = amount(row, judged->candidate_value);
	SCOPED char *verdict = verdict_text(row);
	SCOPED char *interval = interval_text(judged);
	const struct row_key *cause =
		is_slower_by_child(row) ? &row->cause->row : &(struct row_key){.domain = ""};
	SCOPED char *title = name_title(row->key.domain, row->key.name);
	SCOPED char *name =
		text_format("%s (%s, %s)", title, row->key.category, gate_metric_names[row->metric]);
	SCOPED char *message = text_format("%s: from %s to %s, %s (95%% interval %s)", verdict, base.text,
					   new.text, percent(judged->change).text, interval);

	row_add(table, "name", NULL, value_text(title));
	row_add(table, "category", "cat", shown_as(row->measured ? NULL : "", value_text(row->key.category)));
	row_add(table, NULL, "name", value_text(row->key.name));
	row_add_optional(table, "domain", known_if(*row->key.domain, value_text(row->key.domain)));
	row_add(table, "metric", "metric", value_text(gate_metric_names[row->metric]));
	row_add(table, NULL, "unit", value_text(row->measured ? "ns" : "bytes"));
	row_add(table, "base", "base", shown_as(base.text, finite_or_unknown(judged->base_value)));
	row_add(table, "new", "new", shown_as(new.text, finite_or_unknown(judged->candidate_value)));
	row_add(table, "change", "change",
		shown_as(percent(judged->change).text, finite_or_unknown(judged->change)));
	row_add(table, "95% interval", "low", shown_as(interval, finite_or_unknown(judged->low)));
	row_add(table, NULL, "high", finite_or_unknown(judged->high));
	row_add(table, NULL, "p_value", finite_or_unknown(judged->p_value));
	row_add(table, "verdict", "verdict", shown_as(verdict, value_text(verdict_names[judged->verdict])));
	row_add(table, NULL, "runs_needed",
		known_if(judged->runs_needed, value_real((double)judged->runs_needed)));
	row_add(table, NULL, "because_of", value_text(cause->name));
	row_add_optional(table, "because_of_domain", known_if(*cause->domain, value_text(cause->domain)));
	answer_case(answer, outcome_of(changes, row), name, message);
}

static void add_occurrence(const struct changes *changes, const struct occurrence *row, struct answer *answer,
			   struct table *table)
{
	const struct row_key *key = &row->measured->row;
	const size_t *all = changes->measurements.run_counts;
	SCOPED char *title = name_title(key->domain, key->name);
	SCOPED char *name = text_format("%s (%s, calls)", title, key->category);
	SCOPED char *message = text_format("%s: from %.15g to %.15g calls", occurrence_names[row->kind],
					   row->calls[SIDE_BASE], row->calls[SIDE_NEW]);

	row_add_name_in(table, key->category, key->domain, key->name);
	row_add(table, NULL, "difference", value_text(occurrence_names[row->kind]));
	for (enum side side = 0; side < SIDES; side++) {
		row_add(table, side ? "new calls" : "base calls", side ? "new_calls" : "base_calls",
			value_real(row->calls[side]));
		row_add(table, "in runs", NULL, value_numeral("%zu of %zu", row->runs[side], all[side]));
	}
	row_add(table, "difference", NULL, value_text(occurrence_names[row->kind]));
	row_add(table, NULL, "base_runs", value_count(row->runs[SIDE_BASE]));
	row_add(table, NULL, "new_runs", value_count(row->runs[SIDE_NEW]));
	answer_case(answer, CASE_SKIPPED, name, message);
}

/* `place` counts the rows of its kind before it. */
static void begin_row(const struct answer *answer, struct table *table, size_t place)
{
	row_begin(table,
		  answer->format == FORMAT_MARKDOWN && place >= MARKDOWN_ROWS_MAX ? FOR_PROGRAMS : FOR_ALL);
}

static void add_table(struct answer *answer, const char *heading, const char *key, const struct table *table)
{
	size_t left_out = 0;

	for (size_t i = 0; i < table->row_count; i++)
		left_out += table->rows[i].audience == FOR_PROGRAMS;
	answer_list(answer, key, table);
	answer_show(answer, heading, table);
	if (left_out)
		answer_say(answer, "... and %zu more, which the other formats list", left_out);
}

/* Unless most of the time was decided, nothing has passed, whatever the exit status. */
static const char *outcome_word(const struct changes *changes)
{
	const double *decided = changes->coverage.decided;
	bool mostly_decided =
		changes_judge_time(changes) && fmin(decided[SIDE_BASE], decided[SIDE_NEW]) >= 0.5;

	if (status_of(changes) == STATUS_GATE_FAILED)
		return "Failed";
	if (status_of(changes) == STATUS_DONE && !changes->uncompared &&
	    (mostly_decided || !leaves_doubt(changes)))
		return "Passed";
	return "Inconclusive";
}

/* Nobody annotated a Python function, yet it holds the program's work. */
static bool is_programs_work(const struct row_key *key)
{
	return row_author(key) != AUTHOR_RUNTIME || !strcmp(key->category, "python");
}

static bool judges_runtimes_only(const struct changes *changes)
{
	for (size_t i = 0; i < changes->row_count; i++)
		if (changes->rows[i].measured && is_programs_work(&changes->rows[i].key))
			return false;
	return changes->row_count && changes_judge_time(changes);
}

static bool blames_turns(const struct changes *changes)
{
	for (size_t i = 0; i < changes->row_count; i++)
		if (changes->rows[i].cause && changes->rows[i].cause->takes_turns)
			return true;
	return false;
}

static void say_coverage(const struct changes *changes, struct answer *answer)
{
	if (judges_runtimes_only(changes))
		answer_say(answer, "Only a runtime's ranges are judged, not the program's work between them. "
				   "Put a range around that work to judge it.");
	if (blames_turns(changes))
		answer_say(answer,
			   "No cause is sought inside ranges that took turns on a thread; " TURNS_ADVICE ".");
	if (changes->aliases.count)
		answer_say(answer, "Names that differ only in an id are judged together, with # for the id. "
				   "--group joins them in another way.");
	if (!changes->uncompared)
		return;
	answer_say(answer, "Not all was judged: %s.", changes->uncompared);
	answer_case(answer, changes->strict ? CASE_FAILED : CASE_SKIPPED, "time compared",
		    changes->uncompared);
}

static void say_outcome(const struct changes *changes, struct answer *answer)
{
	const size_t *counts = changes->verdict_counts;
	const size_t *runs = changes->measurements.run_counts;

	if (changes->broken) {
		answer_say(answer, "Not judged: %s.", changes->broken);
		answer_add(answer, BLOCK_PROBLEM, "%s", changes->broken);
		answer_case(answer, CASE_ERROR, "capture", changes->broken);
		return;
	}
	answer_say(answer, "%s: %zu slower, %zu faster, %zu inconclusive, %zu unchanged.",
		   outcome_word(changes), counts[VERDICT_SLOWER], counts[VERDICT_FASTER],
		   counts[VERDICT_INCONCLUSIVE], counts[VERDICT_UNCHANGED]);
	answer_say(answer, "Runs: %zu base and %zu new, %s. A change counts above %g%% and %s.",
		   runs[SIDE_BASE], runs[SIDE_NEW], changes->judging.paired ? "paired" : "unpaired",
		   100 * changes->judging.threshold, human_time(changes->judging.floor).text);
	say_coverage(changes, answer);
	if (runs[SIDE_BASE] == 1 || runs[SIDE_NEW] == 1)
		answer_say(answer, "With one run on a side, significance cannot be judged: %s.",
			   changes->measurements.has_imports
				   ? "give each side a directory of several captures"
				   : "record more with --runs");
	if (answer->format == FORMAT_MARKDOWN && changes->machines_differ)
		answer_say(answer, "The machines differ: %s.", changes->machines_differ);
}

void changes_answer(const struct changes *changes, struct answer *answer, const char *command)
{
	struct table *rows = table_new(answer, TABLE_PLAIN);
	struct table *names = table_new(answer, TABLE_PLAIN);
	const double *compared = changes->coverage.compared;
	size_t listed[VERDICT_INCONCLUSIVE + 1] = {0};

	answer->json_indent = 0;
	answer->suite = command;
	answer_verdict(answer, overall(changes), status_of(changes));
	answer_field(answer, "broken", value_text(changes->broken));
	answer_field(answer, "machines_differ", value_text(changes->machines_differ));
	answer_field(answer, "base_runs", value_count(changes->measurements.run_counts[SIDE_BASE]));
	answer_field(answer, "new_runs", value_count(changes->measurements.run_counts[SIDE_NEW]));
	answer_field(answer, "paired", value_flag(changes->judging.paired));
	answer_field(answer, "threshold", value_real(changes->judging.threshold));
	answer_field(answer, "floor_ns", value_real(changes->judging.floor));
	answer_field(answer, "compared",
		     known_if(changes_judge_time(changes) && changes->row_count,
			      value_real(fmin(compared[SIDE_BASE], compared[SIDE_NEW]))));
	answer_field(answer, "uncompared", value_text(changes->uncompared));
	say_outcome(changes, answer);
	for (size_t i = 0; i < changes->row_count && !changes->broken; i++) {
		begin_row(answer, rows, listed[changes->rows[i].comparison.verdict]++);
		add_change(changes, &changes->rows[i], answer, rows);
	}
	for (size_t i = 0; i < changes->occurrence_count; i++) {
		begin_row(answer, names, i);
		add_occurrence(changes, &changes->occurrences[i], answer, names);
	}
	add_table(answer, NULL, "changes", rows);
	add_table(answer, "Names and counts", "names", names);
}

/* A comparison's answer as text or Markdown, as JSON, and as JUnit XML. */
#include "analysis/questions/compare/changes.h"
#include "analysis/render/escape.h"
#include "analysis/render/junit.h"
#include "analysis/util/units.h"

#include <math.h>
#include <stdlib.h>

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

static const char *overall(const struct changes *changes)
{
	const size_t *counts = changes->verdict_counts;

	if (changes->broken)
		return "broken";
	return verdict_names[counts[VERDICT_SLOWER]         ? VERDICT_SLOWER
			     : counts[VERDICT_INCONCLUSIVE] ? VERDICT_INCONCLUSIVE
			     : counts[VERDICT_FASTER]       ? VERDICT_FASTER
							    : VERDICT_UNCHANGED];
}

static struct short_text value_text(const struct change *row, double value)
{
	return row->metric == GATE_MEMORY ? human_bytes(value) : human_time(value);
}

static struct short_text percent(double fraction)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%+.1f%%", round(1000 * fraction) / 10 + 0.0);
	return out;
}

static char *interval_text(const struct comparison *comparison)
{
	if (!isfinite(comparison->low) || !isfinite(comparison->high))
		return text_copy("unknown");
	return text_format("%s to %s", percent(comparison->low).text, percent(comparison->high).text);
}

static char *verdict_text(const struct change *row)
{
	if (is_slower_by_child(row))
		return text_format("slower because of %s", row->cause->name);
	if (row->comparison.runs_needed)
		return text_format("inconclusive: needs about %zu runs", row->comparison.runs_needed);
	if (row->comparison.verdict == VERDICT_SLOWER)
		return text_copy(row->sampled ? "SLOWER" : "LARGER");
	if (row->comparison.verdict == VERDICT_FASTER && !row->sampled)
		return text_copy("smaller");
	return text_copy(verdict_names[row->comparison.verdict]);
}

static void add_and_free(struct table *table, char *text)
{
	table_add(table, text);
	free(text);
}

static void write_rows(const struct changes *changes, struct page *page)
{
	size_t shown[VERDICT_INCONCLUSIVE + 1] = {0};
	size_t left_out = 0;
	struct table table;

	table_begin(&table, "<name,<category,<metric,base,new,change,95% interval,<verdict");
	for (const struct change *row = changes->rows; row < changes->rows + changes->row_count; row++) {
		if (page->markdown && shown[row->comparison.verdict]++ >= MARKDOWN_ROWS_MAX) {
			left_out++;
			continue;
		}
		table_add(&table, row->name);
		table_add(&table, row->sampled ? row->category : "");
		table_add(&table, gate_metric_names[row->metric]);
		table_add(&table, value_text(row, row->comparison.base_value).text);
		table_add(&table, value_text(row, row->comparison.candidate_value).text);
		table_add(&table, percent(row->comparison.change).text);
		add_and_free(&table, interval_text(&row->comparison));
		add_and_free(&table, verdict_text(row));
	}
	table_print(&table, page, NULL);
	if (left_out)
		page_sentence(page, "... and %zu more, which the other formats list", left_out);
}

static void write_occurrences(const struct changes *changes, struct page *page)
{
	size_t count = changes->occurrence_count;
	size_t shown = page->markdown && count > MARKDOWN_ROWS_MAX ? MARKDOWN_ROWS_MAX : count;
	struct table table;

	table_begin(&table, "<name,<category,base calls,in runs,new calls,in runs,<difference");
	for (const struct occurrence *row = changes->occurrences; row < changes->occurrences + shown; row++) {
		table_add(&table, row->sampled->name);
		table_add(&table, row->sampled->category);
		for (enum side side = 0; side < SIDES; side++) {
			table_add(&table, exact_number(row->calls[side]).text);
			add_and_free(&table, text_format("%zu of %zu", row->runs[side],
							 changes->samples.run_counts[side]));
		}
		table_add(&table, occurrence_names[row->kind]);
	}
	table_print(&table, page, "Names and counts");
	if (shown < count)
		page_sentence(page, "... and %zu more, which the other formats list", count - shown);
}

/* Where no name could be judged, nothing has passed, whatever the exit status. */
static const char *outcome_word(const struct changes *changes)
{
	const size_t *counts = changes->verdict_counts;

	if (changes_status(changes) == STATUS_GATE_FAILED)
		return "Failed";
	if (changes_status(changes) == STATUS_DONE && (counts[VERDICT_FASTER] || counts[VERDICT_UNCHANGED]))
		return "Passed";
	return "Inconclusive";
}

static void write_outcome(const struct changes *changes, struct page *page)
{
	const size_t *counts = changes->verdict_counts;
	const size_t *runs = changes->samples.run_counts;

	page_sentence(page, "%s: %zu slower, %zu faster, %zu inconclusive, %zu unchanged.",
		      outcome_word(changes), counts[VERDICT_SLOWER], counts[VERDICT_FASTER],
		      counts[VERDICT_INCONCLUSIVE], counts[VERDICT_UNCHANGED]);
	page_sentence(page, "Runs: %zu base and %zu new, %s. A change counts above %g%% and %s.",
		      runs[SIDE_BASE], runs[SIDE_NEW], changes->judging.paired ? "paired" : "unpaired",
		      100 * changes->judging.threshold, human_time(changes->judging.floor).text);
	if (runs[SIDE_BASE] == 1 || runs[SIDE_NEW] == 1)
		page_sentence(
			page,
			"With one run on a side, significance cannot be judged: record more with --runs.");
	if (page->markdown && changes->machines_differ)
		page_sentence(page, "The machines differ: %s.", changes->machines_differ);
}

void changes_write_page(const struct changes *changes, struct page *page)
{
	if (changes->broken)
		page_sentence(page, "Not judged: %s.", changes->broken);
	else
		write_outcome(changes, page);
	if (!changes->broken)
		write_rows(changes, page);
	write_occurrences(changes, page);
}

static void put_text_member(FILE *out, const char *before, const char *key, const char *text)
{
	fprintf(out, "%s\"%s\":", before, key);
	if (text)
		put_json_string(out, text);
	else
		fputs("null", out);
}

static void put_number_member(FILE *out, const char *key, double value)
{
	fprintf(out, ",\"%s\":%s", key, isfinite(value) ? exact_number(value).text : "null");
}

static void put_json_row(FILE *out, const struct change *row)
{
	const struct comparison *comparison = &row->comparison;

	put_text_member(out, "{", "cat", row->category);
	put_text_member(out, ",", "name", row->name);
	put_text_member(out, ",", "metric", gate_metric_names[row->metric]);
	put_text_member(out, ",", "unit", row->sampled ? "ns" : "bytes");
	put_number_member(out, "base", comparison->base_value);
	put_number_member(out, "new", comparison->candidate_value);
	put_number_member(out, "change", comparison->change);
	put_number_member(out, "low", comparison->low);
	put_number_member(out, "high", comparison->high);
	put_number_member(out, "p_value", comparison->p_value);
	put_text_member(out, ",", "verdict", verdict_names[comparison->verdict]);
	put_number_member(out, "runs_needed", (double)comparison->runs_needed ?: NAN);
	put_text_member(out, ",", "because_of", is_slower_by_child(row) ? row->cause->name : NULL);
	fputc('}', out);
}

static void put_json_occurrence(FILE *out, const struct occurrence *row)
{
	put_text_member(out, "{", "cat", row->sampled->category);
	put_text_member(out, ",", "name", row->sampled->name);
	put_text_member(out, ",", "difference", occurrence_names[row->kind]);
	put_number_member(out, "base_calls", row->calls[SIDE_BASE]);
	put_number_member(out, "new_calls", row->calls[SIDE_NEW]);
	fprintf(out, ",\"base_runs\":%zu,\"new_runs\":%zu}", row->runs[SIDE_BASE], row->runs[SIDE_NEW]);
}

void changes_write_json(const struct changes *changes, FILE *out)
{
	put_text_member(out, "{\"version\":1,", "verdict", overall(changes));
	put_text_member(out, ",", "broken", changes->broken);
	put_text_member(out, ",", "machines_differ", changes->machines_differ);
	fprintf(out, ",\"base_runs\":%zu,\"new_runs\":%zu,\"paired\":%s",
		changes->samples.run_counts[SIDE_BASE], changes->samples.run_counts[SIDE_NEW],
		changes->judging.paired ? "true" : "false");
	put_number_member(out, "threshold", changes->judging.threshold);
	put_number_member(out, "floor_ns", changes->judging.floor);
	fputs(",\n\"changes\":[", out);
	for (size_t i = 0; i < changes->row_count && !changes->broken; i++) {
		fputs(i ? ",\n" : "\n", out);
		put_json_row(out, &changes->rows[i]);
	}
	fputs("],\n\"names\":[", out);
	for (size_t i = 0; i < changes->occurrence_count; i++) {
		fputs(i ? ",\n" : "\n", out);
		put_json_occurrence(out, &changes->occurrences[i]);
	}
	fputs("]}\n", out);
}

/* A parent is not blamed, unless no failing case would name its cause. */
static enum junit_outcome outcome_of(const struct changes *changes, const struct change *row)
{
	if (row->comparison.verdict == VERDICT_INCONCLUSIVE)
		return changes->strict ? JUNIT_FAILED : JUNIT_SKIPPED;
	if (row->comparison.verdict != VERDICT_SLOWER)
		return JUNIT_PASSED;
	for (size_t i = 0; is_slower_by_child(row) && i < changes->row_count; i++)
		if (changes->rows[i].sampled == row->cause && changes->rows[i].cause == row->cause)
			return JUNIT_SKIPPED;
	return JUNIT_FAILED;
}

static void add_row_case(struct junit_suite *suite, const struct changes *changes, const struct change *row)
{
	const struct comparison *comparison = &row->comparison;
	char *verdict = verdict_text(row);
	char *interval = interval_text(comparison);
	char *name = text_format("%s (%s, %s)", row->name, row->category, gate_metric_names[row->metric]);
	char *message = text_format("%s: from %s to %s, %s (95%% interval %s)", verdict,
				    value_text(row, comparison->base_value).text,
				    value_text(row, comparison->candidate_value).text,
				    percent(comparison->change).text, interval);

	junit_add(suite, outcome_of(changes, row), name, message);
	free(message);
	free(name);
	free(interval);
	free(verdict);
}

static void add_occurrence_case(struct junit_suite *suite, const struct occurrence *row)
{
	char *name = text_format("%s (%s, calls)", row->sampled->name, row->sampled->category);
	char *message = text_format("%s: from %.15g to %.15g calls", occurrence_names[row->kind],
				    row->calls[SIDE_BASE], row->calls[SIDE_NEW]);

	junit_add(suite, JUNIT_SKIPPED, name, message);
	free(message);
	free(name);
}

void changes_write_junit(const struct changes *changes, const char *command, FILE *out)
{
	struct junit_suite suite = {.name = command};

	if (changes->broken)
		junit_add(&suite, JUNIT_ERROR, "capture", changes->broken);
	for (size_t i = 0; i < changes->row_count && !changes->broken; i++)
		add_row_case(&suite, changes, &changes->rows[i]);
	for (size_t i = 0; i < changes->occurrence_count; i++)
		add_occurrence_case(&suite, &changes->occurrences[i]);
	junit_print(&suite, out);
}

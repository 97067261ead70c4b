/* An audit as text, Markdown, JSON and JUnit XML. */
#include "analysis/model/soundness.h"
#include "analysis/questions/check/budget.h"
#include "analysis/render/escape.h"
#include "analysis/render/junit.h"
#include "analysis/util/units.h"

#include <stdlib.h>
#include <string.h>

static const char *const verdicts[] = {
	[STATUS_DONE] = "passed", [STATUS_GATE_FAILED] = "failed", [STATUS_UNUSABLE] = "unusable"};
static const char *const units[] = {[QUANTITY_COUNT] = "count",
				    [QUANTITY_TIME] = "ns",
				    [QUANTITY_SIZE] = "bytes",
				    [QUANTITY_NUMBER] = ""};

static struct short_text rounded(enum quantity quantity, double value)
{
	return quantity == QUANTITY_COUNT ? human_count((uint64_t)value)
					  : human_value(units[quantity], value);
}

/* With all its digits where rounding would make it look like the limit. */
static char *measured(const struct finding *finding)
{
	struct short_text value = rounded(finding->quantity, finding->value);
	const char *unit = units[finding->quantity];

	if (finding->value == finding->limit ||
	    strcmp(value.text, rounded(finding->quantity, finding->limit).text) != 0)
		return text_copy(value.text);
	return text_format("%s%s%s", exact_number(finding->value).text, unit[0] ? " " : "", unit);
}

static void add_row(struct table *table, const struct finding *finding)
{
	char *value = finding->problem ? NULL : measured(finding);

	table_add(table, finding->status == STATUS_GATE_FAILED ? "FAILED" : verdicts[finding->status]);
	table_add(table, finding->rule->text);
	table_add(table, value ?: "-");
	table_add(table, value ? finding->tally->category : "-");
	free(value);
}

void audit_write_page(const struct audit *audit, struct page *page)
{
	size_t counts[STATUS_UNUSABLE + 1] = {0};
	struct table table;

	if (audit->broken) {
		page_sentence(page, "Budgets: " BROKEN_CAPTURE, audit->broken);
		return;
	}
	table_begin(&table, "<verdict,<rule,measured,<category");
	for (size_t i = 0; i < audit->finding_count; i++)
		add_row(&table, &audit->findings[i]);
	table_print(&table, page, "Budgets");
	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];

		counts[finding->status]++;
		if (finding->problem)
			page_sentence(page, "Cannot judge %s: %s", finding->rule->text, finding->problem);
	}
	page_sentence(page,
		      counts[STATUS_UNUSABLE] ? "%zu passed, %zu failed, %zu unusable"
					      : "%zu passed, %zu failed",
		      counts[STATUS_DONE], counts[STATUS_GATE_FAILED], counts[STATUS_UNUSABLE]);
}

static void put_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, ",\"%s\":", key);
	if (text)
		put_json_string(out, text);
	else
		fputs("null", out);
}

static void put_finding(FILE *out, const struct finding *finding)
{
	const struct rule *rule = finding->rule;

	fprintf(out, "\n  {\"verdict\":\"%s\"", verdicts[finding->status]);
	put_member(out, "rule", rule->text);
	put_member(out, "name", rule->name);
	put_member(out, "metric", rule->metric);
	put_member(out, "operator", rule->comparator);
	put_member(out, "reason", finding->problem);
	if (!finding->problem) {
		put_member(out, "cat", finding->tally->category);
		put_member(out, "unit", units[finding->quantity]);
		fputs(",\"value\":", out);
		put_json_number(out, finding->value);
		fputs(",\"limit\":", out);
		put_json_number(out, finding->limit);
	}
	fputc('}', out);
}

void audit_write_json(const struct audit *audit, FILE *out)
{
	const struct libtrace_reader *reader = audit->report.reader;

	fprintf(out, "{\"version\":1,\"verdict\":\"%s\",\"runs\":%zu", verdicts[audit->status],
		reader ? libtrace_run_count(reader) : 0);
	put_member(out, "reason", audit->broken);
	fputs(",\n \"budgets\":[", out);
	for (size_t i = 0; i < audit->finding_count; i++) {
		fputs(i ? "," : "", out);
		put_finding(out, &audit->findings[i]);
	}
	fputs("]}\n", out);
}

static void add_case(struct junit_suite *suite, const struct finding *finding)
{
	const struct rule *rule = finding->rule;
	char *value = measured(finding);
	char *name = text_format("%s (%s)", rule->text, finding->tally->category);
	char *message = text_format("%s is %s; the budget is %s %s", rule->metric, value, rule->comparator,
				    rule->limit);

	junit_add(suite, finding->status == STATUS_DONE ? JUNIT_PASSED : JUNIT_FAILED, name, message);
	free(message);
	free(name);
	free(value);
}

void audit_write_junit(const struct audit *audit, FILE *out)
{
	struct junit_suite suite = {.name = "tracectl check"};

	if (audit->broken)
		junit_add(&suite, JUNIT_ERROR, "capture", audit->broken);
	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];

		if (finding->problem)
			junit_add(&suite, JUNIT_ERROR, finding->rule->text, finding->problem);
		else
			add_case(&suite, finding);
	}
	junit_print(&suite, out);
}

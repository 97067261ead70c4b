/* An audit as an answer. */
#include "analysis/model/gaps.h"
#include "analysis/questions/check/budget.h"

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

static void add_finding(struct table *table, const struct finding *finding, const char *value)
{
	const char *category = value ? finding->tally->row.category : NULL;
	const char *shouted = finding->status == STATUS_GATE_FAILED ? "FAILED" : NULL;
	const struct rule *rule = finding->rule;

	row_begin(table, FOR_ALL);
	row_add(table, "verdict", "verdict", shown_as(shouted, value_text(verdicts[finding->status])));
	row_add(table, "rule", "rule", value_text(rule->text));
	row_add(table, "measured", NULL, shown_as(value ?: "-", value_real(finding->value)));
	row_add(table, "category", NULL, value_text(category));
	row_add(table, NULL, "name", value_text(rule->name));
	row_add(table, NULL, "metric", value_text(rule->metric));
	row_add(table, NULL, "operator", value_text(rule->comparator));
	row_add(table, NULL, "reason", value_text(finding->problem));
	row_add_optional(table, "cat", value_text(category));
	row_add_optional(table, "unit", known_if(value, value_text(units[finding->quantity])));
	row_add_optional(table, "value", known_if(value, value_real(finding->value)));
	row_add_optional(table, "limit", known_if(value, value_real(finding->limit)));
}

static void add_case(struct answer *answer, const struct finding *finding, const char *value)
{
	const struct rule *rule = finding->rule;
	SCOPED char *name = text_format("%s (%s)", rule->text, finding->tally->row.category);
	SCOPED char *message = text_format("%s is %s; the budget is %s %s", rule->metric, value,
					   rule->comparator, rule->limit);

	answer_case(answer, finding->status == STATUS_DONE ? CASE_PASSED : CASE_FAILED, name, message);
}

static void add_findings(const struct audit *audit, struct answer *answer, struct table *table)
{
	size_t counts[STATUS_UNUSABLE + 1] = {0};

	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];
		SCOPED char *value = finding->problem ? NULL : measured(finding);

		counts[finding->status]++;
		add_finding(table, finding, value);
		if (finding->problem)
			answer_case(answer, CASE_ERROR, finding->rule->text, finding->problem);
		else
			add_case(answer, finding, value);
	}
	answer_show(answer, "Budgets", table);
	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];

		if (!finding->problem)
			continue;
		answer_say(answer, "Cannot judge %s: %s", finding->rule->text, finding->problem);
		answer_add(answer, BLOCK_PROBLEM, "cannot judge %s: %s", finding->rule->text,
			   finding->problem);
	}
	answer_say(answer,
		   counts[STATUS_UNUSABLE] ? "%zu passed, %zu failed, %zu unusable"
					   : "%zu passed, %zu failed",
		   counts[STATUS_DONE], counts[STATUS_GATE_FAILED], counts[STATUS_UNUSABLE]);
}

void audit_answer(const struct audit *audit, struct answer *answer)
{
	struct table *table = table_new(answer, TABLE_PLAIN);

	answer->suite = "tracectl check";
	answer_verdict(answer, verdicts[audit->status], audit->status);
	answer_field(answer, "runs", value_count(audit->runs));
	answer_field(answer, "reason", value_text(audit->broken));
	answer_list(answer, "budgets", table);
	if (!audit->broken) {
		add_findings(audit, answer, table);
		return;
	}
	answer_say(answer, "Budgets: " BROKEN_CAPTURE, audit->broken);
	answer_add(answer, BLOCK_PROBLEM, BROKEN_CAPTURE, audit->broken);
	answer_case(answer, CASE_ERROR, "capture", audit->broken);
}

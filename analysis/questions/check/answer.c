/* An audit as an answer. */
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
	const char *bound = finding->is_lower_bound ? "at least " : "";

	if (finding->value == finding->limit ||
	    strcmp(value.text, rounded(finding->quantity, finding->limit).text) != 0)
		return text_format("%s%s", bound, value.text);
	return text_format("%s%s%s%s", bound, exact_number(finding->value).text, unit[0] ? " " : "", unit);
}

/* What tells apart the rows that one rule may name. */
static char *place_of(const struct row_key *row)
{
	return text_format("%s%s%s", row->category, *row->domain ? ", " : "", row->domain);
}

static void add_finding(struct table *table, const struct finding *finding, const char *value)
{
	const struct row_key *row = value ? &finding->tally->row : &(struct row_key){.domain = ""};
	SCOPED char *place = value ? place_of(row) : NULL;
	const char *shouted = finding->status == STATUS_GATE_FAILED ? "FAILED" : NULL;
	const struct rule *rule = finding->rule;

	row_begin(table, FOR_ALL);
	row_add(table, "verdict", "verdict", shown_as(shouted, value_text(verdicts[finding->status])));
	row_add(table, "rule", "rule", value_text(rule->text));
	row_add(table, "measured", NULL, shown_as(value ?: "-", value_real(finding->value)));
	row_add(table, "category", NULL, value_text(place));
	row_add(table, NULL, "name", value_text(rule->name));
	row_add(table, NULL, "metric", value_text(rule->metric));
	row_add(table, NULL, "operator", value_text(rule->comparator));
	row_add(table, NULL, "reason", value_text(finding->reason));
	row_add_optional(table, "caveat", value_text(finding->caveat));
	row_add_optional(table, "cat", value_text(row->category));
	row_add_optional(table, "domain", known_if(*row->domain, value_text(row->domain)));
	row_add_optional(table, "unit", known_if(value, value_text(units[finding->quantity])));
	row_add_optional(table, "value", known_if(value, value_real(finding->value)));
	row_add_optional(table, "limit", known_if(value, value_real(finding->limit)));
}

static void add_case(struct answer *answer, const struct finding *finding, const char *value)
{
	static const enum case_outcome outcomes[] = {[STATUS_DONE] = CASE_PASSED,
						     [STATUS_GATE_FAILED] = CASE_FAILED,
						     [STATUS_UNUSABLE] = CASE_ERROR};
	const struct rule *rule = finding->rule;
	SCOPED char *place = place_of(&finding->tally->row);
	SCOPED char *name = text_format("%s (%s)", rule->text, place);
	SCOPED char *message =
		text_format("%s is %s; the budget is %s %s%s%s", rule->metric, value, rule->comparator,
			    rule->limit, finding->reason ? "; " : "", finding->reason ?: "");

	answer_case(answer, outcomes[finding->status], name, message);
}

/* One gap leaves every rule in doubt, and is told once. */
static void add_reasons(const struct audit *audit, struct answer *answer)
{
	const char *doubt = NULL;

	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];

		if (finding->lacks_evidence) {
			doubt = finding->reason;
		} else if (finding->status == STATUS_UNUSABLE) {
			answer_say(answer, "Cannot judge %s: %s", finding->rule->text, finding->reason);
			answer_add(answer, BLOCK_PROBLEM, "cannot judge %s: %s", finding->rule->text,
				   finding->reason);
		} else if (finding->reason) {
			answer_say(answer, "%s fails: %s", finding->rule->text, finding->reason);
		} else if (finding->caveat) {
			answer_add(answer, BLOCK_WARNING, "%s holds for all ranks together, but %s",
				   finding->rule->text, finding->caveat);
		}
	}
	if (doubt) {
		answer_say(answer, "No budget can pass: %s", doubt);
		answer_add(answer, BLOCK_PROBLEM, "no budget can pass: %s", doubt);
	}
}

static void add_findings(const struct audit *audit, struct answer *answer, struct table *table)
{
	size_t counts[STATUS_UNUSABLE + 1] = {0};

	for (size_t i = 0; i < audit->finding_count; i++) {
		const struct finding *finding = &audit->findings[i];
		SCOPED char *value = finding->tally ? measured(finding) : NULL;

		counts[finding->status]++;
		add_finding(table, finding, value);
		if (value)
			add_case(answer, finding, value);
		else
			answer_case(answer, CASE_ERROR, finding->rule->text, finding->reason);
	}
	answer_show(answer, "Budgets", table);
	add_reasons(audit, answer);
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

#include "analysis/questions/check/budget.h"

#include "analysis/model/caveats.h"
#include "analysis/util/nearest.h"

#include <string.h>

static void add_problem(struct audit *audit, const struct rule *rule, char *problem)
{
	*APPEND(audit->findings, audit->finding_count) =
		(struct finding){.rule = rule, .status = STATUS_UNUSABLE, .problem = problem};
}

static enum quantity quantity_of(const struct rule *rule, const struct tally *tally)
{
	const char *unit = unit_of_key(tally->row.detail);

	if (rule->statistic == OF_COUNT)
		return QUANTITY_COUNT;
	if (tally->row.scope == LIBTRACE_RANGE || !strcmp(unit, "ns"))
		return QUANTITY_TIME;
	return strcmp(unit, "bytes") ? QUANTITY_NUMBER : QUANTITY_SIZE;
}

static double value_of(const struct rule *rule, const struct tally *tally)
{
	const struct histogram *durations = &tally->durations;
	bool is_range = tally->row.scope == LIBTRACE_RANGE;

	switch (rule->statistic) {
	case OF_TOTAL:
		return (double)durations->total;
	case OF_SELF:
		return (double)tally->self_ns;
	case OF_PERCENTILE:
		/* 99.9 is not exact in binary, and must not round up to the next rank. */
		return (double)histogram_percentile(durations, rule->percent * (1 - 1e-15));
	case OF_MIN:
		return is_range ? (double)durations->min : tally->min;
	case OF_MEAN:
		return (is_range ? (double)durations->total : tally->sum) /
		       (double)metric_of(tally, METRIC_COUNT);
	case OF_MAX:
		return is_range ? (double)durations->max : tally->max;
	default:
		return (double)metric_of(tally, METRIC_COUNT);
	}
}

static char *missing_metric(const struct rule *rule, const struct tally *tally)
{
	if (tally->row.scope == LIBTRACE_RANGE || rule->statistic == OF_COUNT)
		return NULL;
	if (tally->row.scope == LIBTRACE_MARK)
		return text_format("'%s' is a mark, which has only a count", rule->name);
	if (rule->statistic < OF_MIN)
		return text_format("'%s' is a counter, which has only count, min, mean and max", rule->name);
	return NULL;
}

static void judge_tally(struct audit *audit, const struct rule *rule, const struct tally *tally)
{
	struct finding finding = {.rule = rule, .tally = tally, .quantity = quantity_of(rule, tally)};
	char *problem = missing_metric(rule, tally) ?: rule_limit(rule, finding.quantity, &finding.limit);
	enum relation relation;

	if (problem) {
		add_problem(audit, rule, problem);
		return;
	}
	finding.value = value_of(rule, tally);
	relation = finding.value < finding.limit ? BELOW : finding.value > finding.limit ? ABOVE : EQUAL;
	finding.status = rule->accepted & relation ? STATUS_DONE : STATUS_GATE_FAILED;
	*APPEND(audit->findings, audit->finding_count) = finding;
}

/* A counter also answers to NAME.KEY. */
static bool is_named(const struct tally *tally, const char *name)
{
	size_t size = strlen(tally->row.name);

	return !strncmp(name, tally->row.name, size) &&
	       (!name[size] || (tally->row.scope == LIBTRACE_COUNTER && name[size] == '.' &&
				!strcmp(name + size + 1, tally->row.detail)));
}

/* False if nothing in the list has the rule's name. */
static bool judge_list(struct audit *audit, const struct rule *rule, const struct tally_list *list)
{
	const struct tally *first = NULL;

	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];

		if (!is_named(tally, rule->name))
			continue;
		first = first ?: tally;
		if (strcmp(first->row.detail, tally->row.detail) != 0) {
			add_problem(
				audit, rule,
				text_format(
					"the counter has several keys: name one, such as '%s.%s' or '%s.%s'",
					first->row.name, first->row.detail, tally->row.name,
					tally->row.detail));
			return true;
		}
	}
	for (size_t i = 0; i < list->count; i++)
		if (is_named(list->items[i], rule->name))
			judge_tally(audit, rule, list->items[i]);
	return first;
}

static char *missing_name(const struct summary *summary, const char *name)
{
	struct nearest nearest = {.wanted = name};

	for (size_t i = 0; i < summary->tallies.all.count; i++)
		nearest_offer(&nearest, ((const struct tally *)summary->tallies.all.values[i])->row.name);
	return text_format("no finished range, mark or counter is named '%s'%s", name,
			   nearest_finish(&nearest));
}

/* Then any name may have lost events to OTHER_NAMES. */
static char *too_many_names(const struct summary *summary)
{
	if (!summary->tallies.overflowed)
		return NULL;
	return text_format("it has more than %s names; --name or --group leaves fewer",
			   human_count(NAMES_MAX).text);
}

static void judge_rules(struct audit *audit, const struct rules *rules)
{
	const struct summary *summary = &audit->summary;

	for (const struct rule *rule = rules->items; rule != rules->items + rules->count; rule++)
		if (!judge_list(audit, rule, &summary->ranges) && !judge_list(audit, rule, &summary->marks) &&
		    !judge_list(audit, rule, &summary->counters))
			add_problem(audit, rule, missing_name(summary, rule->name));
	audit->status = STATUS_DONE;
	for (size_t i = 0; i < audit->finding_count; i++)
		if (audit->findings[i].status > audit->status)
			audit->status = audit->findings[i].status;
}

int check_ask(struct answer *answer, const struct rules *rules, struct libtrace_reader *reader, bool opened)
{
	struct audit audit = {.status = STATUS_UNUSABLE, .runs = opened ? libtrace_run_count(reader) : 0};
	int result = opened ? summary_gather(&audit.summary, reader, METRIC_NONE) : 0;

	audit.broken = opened ? why_broken(reader) ?: too_many_names(&audit.summary)
			      : text_copy(libtrace_error(reader));
	if (!result && !audit.broken) {
		judge_rules(&audit, rules);
		caveats_warn(reader, &audit.summary);
	}
	audit_answer(&audit, answer);
	for (size_t i = 0; i < audit.finding_count; i++)
		free(audit.findings[i].problem);
	free(audit.findings);
	free(audit.broken);
	summary_free(&audit.summary);
	return result;
}

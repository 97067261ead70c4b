/* Holds one row to one rule, as far as the evidence goes. */
#include "analysis/questions/check/budget.h"

#include "analysis/model/rank_set.h"
#include "analysis/model/split.h"

#include <string.h>

void audit_add_problem(struct audit *audit, const struct rule *rule, char *problem)
{
	*APPEND(audit->findings, audit->finding_count) =
		(struct finding){.rule = rule, .status = STATUS_UNUSABLE, .reason = problem};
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
	bool is_range = durations->count;

	switch (rule->statistic) {
	case OF_TOTAL:
		return (double)metric_of(tally, METRIC_TOTAL);
	case OF_SELF:
		/* Async ranges have no self time, so a budget on them alone would always hold. */
		return (double)(tally->apart_count < durations->count ? tally->self_ns
								      : tally->total.async_ns);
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

static enum relation relation_of(double value, double limit)
{
	return value < limit ? BELOW : value > limit ? ABOVE : EQUAL;
}

/* The one way in which more events would move the statistic, or 0 if they may move it either way. */
static unsigned drift_of(const struct rule *rule)
{
	if (rule->statistic == OF_PERCENTILE)
		return rule->percent == 100 ? ABOVE : rule->percent == 0 ? BELOW : 0;
	return rule->statistic == OF_MEAN ? 0 : rule->statistic == OF_MIN ? BELOW : ABOVE;
}

/* Whether the rule is broken even if the true value lies anywhere further in this direction. */
static bool stays_broken(const struct finding *finding, double value, unsigned direction)
{
	unsigned relation = relation_of(value, finding->limit);
	unsigned possible = relation | direction | (direction && direction != relation ? EQUAL : 0);

	return !(finding->rule->accepted & possible);
}

static char *unfinished_clause(const struct seen_ranges *seen)
{
	return seen->open ? text_format("ranges that never ended: %s", human_count(seen->open).text)
			  : text_format("ranges that began or ended unrecorded: %s",
					human_count(seen->cut).text);
}

/* Fails the finding if its unfinished ranges were seen for too long. */
static bool try_fail_unfinished(struct finding *finding, const struct seen_ranges *seen)
{
	const struct rule *rule = finding->rule;
	SCOPED char *clause = NULL;

	if (!seen || !(seen->open + seen->cut) || rule->statistic == OF_COUNT ||
	    !stays_broken(finding, value_of(rule, &seen->tally), ABOVE))
		return false;
	clause = unfinished_clause(seen);
	finding->value = value_of(rule, &seen->tally);
	finding->is_lower_bound = true;
	finding->status = STATUS_GATE_FAILED;
	finding->reason = text_format("it counts unfinished ranges as far as they were seen (%s)", clause);
	return true;
}

/* What survives can show that a rule is broken, but never that it holds. */
static void weigh_gap(struct finding *finding, const struct gap *gap)
{
	if (stays_broken(finding, finding->value, drift_of(finding->rule))) {
		finding->reason = text_format("the surviving events break it, though %s", gap->what);
		return;
	}
	finding->status = STATUS_UNUSABLE;
	finding->lacks_evidence = true;
	finding->reason = gap_refusal(gap);
}

/* False, with the problem added, if the rule does not suit the tally. */
static bool try_begin_finding(struct finding *finding, struct audit *audit, const struct rule *rule,
			      const struct tally *tally)
{
	char *problem;

	*finding = (struct finding){.rule = rule, .tally = tally, .quantity = quantity_of(rule, tally)};
	problem = missing_metric(rule, tally) ?: rule_limit(rule, finding->quantity, &finding->limit);
	if (problem)
		audit_add_problem(audit, rule, problem);
	return !problem;
}

void audit_tally(struct audit *audit, const struct rule *rule, const struct tally *tally)
{
	const struct gap *gap = gaps_worst(&audit->gaps, GAP_PARTIAL);
	struct finding finding;

	if (!try_begin_finding(&finding, audit, rule, tally))
		return;
	finding.value = value_of(rule, tally);
	finding.status = stays_broken(&finding, finding.value, 0) ? STATUS_GATE_FAILED : STATUS_DONE;
	if (finding.status == STATUS_DONE || (gap && !stays_broken(&finding, finding.value, drift_of(rule))))
		try_fail_unfinished(&finding, rows_find(&audit->unfinished, tally->row));
	if (gap && !finding.is_lower_bound)
		weigh_gap(&finding, gap);
	*APPEND(audit->findings, audit->finding_count) = finding;
}

bool audit_unfinished(struct audit *audit, const struct rule *rule, enum author author)
{
	size_t before = audit->finding_count;

	for (size_t i = 0; i < audit->unfinished.all.count; i++) {
		const struct seen_ranges *seen = audit->unfinished.all.values[i];
		const struct tally *tally = &seen->tally;
		SCOPED char *clause = unfinished_clause(seen);
		struct finding finding;

		if (!name_is(rule->name, tally->row.domain, tally->row.name) || !tally->durations.count ||
		    row_author(&tally->row) != author || tally->durations.count > seen->open + seen->cut ||
		    !try_begin_finding(&finding, audit, rule, tally))
			continue;
		if (try_fail_unfinished(&finding, seen))
			*APPEND(audit->findings, audit->finding_count) = finding;
		else
			audit_add_problem(audit, rule,
					  text_format("no finished range is named '%s' (%s); %s", rule->name,
						      clause,
						      gap_kinds[seen->open ? GAP_OPEN : GAP_CUT].advice));
	}
	return audit->finding_count > before;
}

static bool may_hide_a_rank(const struct finding *finding)
{
	return finding->status == STATUS_DONE && finding->tally->row.scope == LIBTRACE_RANGE &&
	       !drift_of(finding->rule);
}

static bool has_several_ranks(const struct libtrace_reader *reader)
{
	int64_t seen = -1;

	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		int64_t rank = libtrace_process_at(reader, i)->rank;

		if (rank >= 0 && seen >= 0 && rank != seen)
			return true;
		seen = rank >= 0 ? rank : seen;
	}
	return false;
}

static char *breaking_ranks(const struct finding *finding, struct part_list parts)
{
	struct rank_spans ranks = {0};
	SCOPED char *list = NULL;

	for (size_t i = 0; i < parts.count; i++) {
		const struct split_part *part = parts.items[i];

		if (part->is_rest)
			return text_copy(
				"there are too many names to try it on each rank; --name leaves fewer");
		if (part->place.rank >= 0 && stays_broken(finding, value_of(finding->rule, &part->tally), 0))
			rank_spans_add(&ranks, (uint64_t)part->place.rank, (uint64_t)part->place.rank);
	}
	list = ranks.text;
	return list ? text_format("not for rank%s %s; --rank judges one alone", ranks.count > 1 ? "s" : "",
				  list)
		    : NULL;
}

int audit_each_rank(struct audit *audit, struct libtrace_reader *reader)
{
	const struct split_request request = {.by = BY_RANK, .summary = &audit->summary, .reader = reader};
	struct finding *end = audit->findings + audit->finding_count;
	struct finding *finding = audit->findings;
	struct split split;
	int result;

	while (finding < end && !may_hide_a_rank(finding))
		finding++;
	if (finding == end || !has_several_ranks(reader))
		return 0;
	result = split_gather(&split, request, METRIC_NONE);
	for (; !result && finding < end; finding++)
		if (may_hide_a_rank(finding))
			finding->caveat = breaking_ranks(finding, split_parts(&split, finding->tally));
	split_free(&split);
	return result;
}

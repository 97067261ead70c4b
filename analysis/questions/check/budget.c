#include "analysis/questions/check/budget.h"

#include "analysis/model/caveats.h"
#include "analysis/util/nearest.h"
#include "analysis/util/visible.h"
#include "common/basics.h"

#include <string.h>

/* A counter also answers to NAME.KEY. */
static bool has_plain_name(const struct tally *tally, const char *name)
{
	size_t size = strlen(tally->row.name);

	return !strncmp(name, tally->row.name, size) &&
	       (!name[size] || (tally->row.scope == LIBTRACE_COUNTER && name[size] == '.' &&
				!strcmp(name + size + 1, tally->row.detail)));
}

static bool is_named(const struct tally *tally, const char *name, enum author author)
{
	const char *rest = after_domain(name, tally->row.domain);

	return (has_plain_name(tally, name) || (rest && has_plain_name(tally, rest))) &&
	       row_author(&tally->row) == author;
}

/* False if nothing in the list has the rule's name. */
static bool judge_list(struct audit *audit, const struct rule *rule, const struct tally_list *list,
		       enum author author)
{
	const struct tally *first = NULL;

	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];

		if (!is_named(tally, rule->name, author))
			continue;
		first = first ?: tally;
		if (strcmp(first->row.detail, tally->row.detail) != 0) {
			audit_add_problem(
				audit, rule,
				text_format(
					"the counter has several keys: name one, such as '%s.%s' or '%s.%s'",
					first->row.name, first->row.detail, tally->row.name,
					tally->row.detail));
			return true;
		}
	}
	for (size_t i = 0; i < list->count; i++)
		if (is_named(list->items[i], rule->name, author))
			audit_tally(audit, rule, list->items[i]);
	return first;
}

static char *missing_name(const struct audit *audit, const char *name)
{
	const struct summary *summary = &audit->summary;
	const struct tally_list lists[] = {summary->ranges, summary->marks, summary->counters};
	SCOPED char *cause = gap_reason(gaps_worst(&audit->gaps, GAP_PARTIAL));
	struct nearest nearest = {.wanted = name};

	if (!cause && (summary->tallies.fold_digits || summary->counter_tallies.fold_digits) &&
	    strpbrk(name, "0123456789")) {
		SCOPED char *quoted = shell_quoted(name);

		cause = text_format("past %s names digits are folded to #, which --name %s avoids",
				    human_count(NAMES_MAX).text, quoted);
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			nearest_offer(&nearest, lists[i].items[j]->row.name);
	return text_format("no finished range, mark or counter is named '%s'%s%s%s", name,
			   nearest_finish(&nearest), cause ? "; " : "", cause ?: "");
}

/* Then a rule's name may have lost a category, a domain or a key to OTHER_NAMES. */
static char *too_many_names(const struct summary *summary)
{
	if (!summary->tallies.overflowed && !summary->counter_tallies.overflowed)
		return NULL;
	return text_format("it has more than %s names; --name or --group leaves fewer",
			   human_count(NAMES_MAX).text);
}

static bool try_judge(struct audit *audit, const struct rule *rule, enum author author)
{
	const struct summary *summary = &audit->summary;
	bool is_range = judge_list(audit, rule, &summary->ranges, author);

	if (!is_range && (judge_list(audit, rule, &summary->marks, author) ||
			  judge_list(audit, rule, &summary->counters, author)))
		return true;
	return audit_unfinished(audit, rule, author) || is_range;
}

/* A budget on the program's own `barrier` is not one on OpenMP's. */
static void judge_rule(struct audit *audit, const struct rule *rule)
{
	if (!try_judge(audit, rule, AUTHOR_PROGRAM) && !try_judge(audit, rule, AUTHOR_TORCH_SCOPE) &&
	    !try_judge(audit, rule, AUTHOR_RUNTIME))
		audit_add_problem(audit, rule, missing_name(audit, rule->name));
}

static enum exit_status overall_status(const struct audit *audit)
{
	enum exit_status status = STATUS_DONE;
	bool in_doubt = false;

	for (size_t i = 0; i < audit->finding_count; i++)
		if (audit->findings[i].lacks_evidence)
			in_doubt = true;
		else if (audit->findings[i].status > status)
			status = audit->findings[i].status;
	return status == STATUS_DONE && in_doubt ? STATUS_UNUSABLE : status;
}

static int audit_capture(struct audit *audit, const struct rules *rules, struct libtrace_reader *reader)
{
	audit->runs = libtrace_run_count(reader);
	if (summary_gather(&audit->summary, reader, METRIC_NONE))
		return -1;
	audit->gaps = gaps_find(reader, &audit->summary);
	gaps_accept(&audit->gaps, &audit->tolerance);
	audit->broken = gap_reason(gaps_worst(&audit->gaps, GAP_BREAKS)) ?: too_many_names(&audit->summary);
	if (audit->broken)
		return 0;
	if (unfinished_gather(&audit->unfinished, reader, &audit->summary, rules))
		return -1;
	for (size_t i = 0; i < rules->count; i++)
		judge_rule(audit, &rules->items[i]);
	if (audit_each_rank(audit, reader))
		return -1;
	audit->status = overall_status(audit);
	gaps_warn_for_gate(&audit->gaps, &audit->tolerance);
	caveats_warn((struct gathered){.reader = reader, .summary = &audit->summary, .gaps = &audit->gaps});
	return 0;
}

int check_ask(struct answer *answer, const struct rules *rules, struct tolerance tolerance,
	      struct libtrace_reader *reader, bool opened)
{
	struct audit audit = {.status = STATUS_UNUSABLE,
			      .tolerance = tolerance,
			      .broken = opened ? NULL : text_copy(libtrace_error(reader))};
	int result = opened ? audit_capture(&audit, rules, reader) : 0;

	audit_answer(&audit, answer);
	for (size_t i = 0; i < audit.finding_count; i++) {
		free(audit.findings[i].reason);
		free(audit.findings[i].caveat);
	}
	free(audit.findings);
	free(audit.broken);
	unfinished_free(&audit.unfinished);
	gaps_free(&audit.gaps);
	summary_free(&audit.summary);
	return result;
}

/* An explanation as an answer. */
#include "analysis/questions/explain/tail.h"
#include "analysis/questions/gap_table.h"
#include "analysis/reader/for_model.h"

#include <inttypes.h>
#include <math.h>

enum {
	PARTS_SHOWN = 12
};

static const char *const kinds[] = {[PART_RANGE] = "range",
				    [PART_OPERATOR] = "operator",
				    [PART_UNCOVERED] = "gap",
				    [PART_STALL] = "stall",
				    [PART_MISSING] = "missing"};
static const char *const verdicts[] = {
	[VERDICT_TOO_FEW] = "too_few", [VERDICT_UNKNOWN] = "unknown", [VERDICT_NO_TAIL] = "no_tail",
	[VERDICT_EVEN] = "even",       [VERDICT_SPREAD] = "spread",   [VERDICT_CAUSES] = "causes"};

static bool is_present(const struct tail_part *part)
{
	return part->groups[GROUP_TYPICAL].ns >= 0.5 || part->groups[GROUP_SLOW].ns >= 0.5;
}

static double fraction_of(const struct tail *tail, double ns)
{
	return ns / fmax(1, extra_of(tail->whole, GROUP_SLOW).ns);
}

static int64_t start_of(const struct instance *instance)
{
	int64_t ns = instance->ts_ns - instance->process->run_first_ns;

	return ns > 0 ? ns : 0;
}

static void say_cause(const struct tail *tail, const struct tail_part *part, struct answer *answer)
{
	struct cost extra = extra_of(part->groups, GROUP_SLOW);
	const char *note = "";
	SCOPED char *title = name_title(part->row.domain, part->row.name);
	SCOPED char *subject = NULL;

	if (part->row.scope == PART_UNCOVERED)
		subject = text_copy("time that no inner range or operator covers");
	else if (part->row.scope == PART_STALL)
		subject = text_copy("the tracer's own stalls, which a larger LIBTRACE_BUFFER may remove");
	else if (part->row.scope == PART_MISSING)
		subject = text_copy("events that the capture lacks");
	else
		subject = text_format("the %s '%s'", kinds[part->row.scope], title);
	if (part->row.scope != PART_STALL && extra.waiting_ns >= extra.ns / 2)
		note = " The thread was mostly off the CPU: blocked, or waiting for a core.";
	else if (part->groups[GROUP_TYPICAL].calls > 0 &&
		 extra.calls >= part->groups[GROUP_TYPICAL].calls / 2)
		note = " It is called more often.";
	answer_say(answer, "%.0f%% of the extra time (%s) is in %s.%s", 100 * fraction_of(tail, extra.ns),
		   human_time(extra.ns).text, subject, note);
}

static void say_verdict(const struct tail *tail, struct answer *answer)
{
	if (tail->verdict == VERDICT_TOO_FEW) {
		answer_say(answer, "Too few to compare: that takes %d.", TAIL_LEAST_COUNT);
		return;
	}
	answer_say(answer, "The slowest 1%% (%s compared) take %s on average, and typical ones %s.%s",
		   human_count(tail->sizes[GROUP_SLOW]).text, human_time(tail->whole[GROUP_SLOW].ns).text,
		   human_time(tail->whole[GROUP_TYPICAL].ns).text,
		   tail->verdict == VERDICT_NO_TAIL ? " There is no slow tail to explain." : "");
	if (tail->doubt)
		answer_say(answer, "Cannot tell %s: %s.",
			   tail->has_tail ? "where the extra time went" : "whether there is a slow tail",
			   tail->doubt);
	if (tail->verdict == VERDICT_EVEN)
		answer_say(
			answer,
			"No part stands out: all slow down alike, as with a larger input or a slower CPU.");
	if (tail->verdict == VERDICT_SPREAD)
		answer_say(answer, "No part stands out: the extra time is spread over many.");
	for (size_t i = 0; i < tail->parts.all.count; i++)
		if (((const struct tail_part *)tail->parts.all.values[i])->is_cause)
			say_cause(tail, tail->parts.all.values[i], answer);
	if (tail->has_tail && tail->has_cpu_time)
		answer_say(answer, "In all, the thread was off the CPU for %.0f%% of the extra time.",
			   100 * fraction_of(tail, extra_of(tail->whole, GROUP_SLOW).waiting_ns));
	else if (tail->has_tail && !tail->instances[0].async &&
		 !reader_is_imported(tail->reader, tail->instances[0].process->index))
		answer_say(answer,
			   "To tell working from waiting, record with --categories +thread_cpu_time.");
}

static void add_times(struct table *table, const struct cost *groups)
{
	double extra_ns = extra_of(groups, GROUP_SLOW).ns;
	struct short_text signed_extra =
		short_format("%c%s", extra_ns <= -1 ? '-' : '+', human_time(fabs(extra_ns)).text);

	row_add(table, "typical", "typical_ns", value_mean(groups[GROUP_TYPICAL].ns));
	row_add(table, "slowest", "slow_ns", value_mean(groups[GROUP_SLOW].ns));
	row_add(table, "extra", "extra_ns", shown_as(signed_extra.text, value_mean(extra_ns)));
}

static void add_waiting(const struct tail *tail, struct table *table, const struct cost *groups)
{
	row_add(table, tail->has_cpu_time ? "extra off CPU" : NULL, "extra_waiting_ns",
		known_if(tail->has_cpu_time, value_mean(extra_of(groups, GROUP_SLOW).waiting_ns)));
}

static void add_part_name(struct table *table, const struct tail_part *part)
{
	SCOPED char *title = name_title(part->row.domain, part->row.name);

	row_add(table, "part", NULL, value_text(title));
	row_add(table, "kind", "kind", value_text(kinds[part->row.scope]));
	row_add(table, NULL, "cat", value_text(part->row.category));
	row_add(table, NULL, "name", value_text(part->row.name));
	row_add_optional(table, "domain", value_text(*part->row.domain ? part->row.domain : NULL));
}

static void add_part(const struct tail *tail, struct table *table, const struct tail_part *part)
{
	double typical_calls = part->groups[GROUP_TYPICAL].calls;
	double slow_calls = part->groups[GROUP_SLOW].calls;
	double fraction = fraction_of(tail, extra_of(part->groups, GROUP_SLOW).ns);

	row_begin(table, table->row_count < PARTS_SHOWN ? FOR_ALL : FOR_PROGRAMS);
	add_part_name(table, part);
	row_add(table, NULL, "cause", value_flag(part->is_cause));
	row_add(table, NULL, "typical_calls", value_numeral("%.6g", typical_calls));
	row_add(table, NULL, "slow_calls", value_numeral("%.6g", slow_calls));
	add_times(table, part->groups);
	row_add(table, "share", NULL, value_numeral("%lld%%", llround(100 * fraction)));
	row_add(table, "calls", NULL,
		shown_as(part->row.scope == PART_UNCOVERED || part == tail->missing ? "" : NULL,
			 value_numeral("%.1f / %.1f", typical_calls, slow_calls)));
	add_waiting(tail, table, part->groups);
}

static void add_parts(const struct tail *tail, struct answer *answer)
{
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (size_t i = 0; i < tail->parts.all.count; i++)
		if (is_present(tail->parts.all.values[i]))
			add_part(tail, table, tail->parts.all.values[i]);
	answer_list(answer, "parts", table);
	if (!tail->has_tail)
		return;
	answer_show(answer, "Mean self time of each part", table);
	if (table->row_count > PARTS_SHOWN)
		answer_say(answer, "Parts with less extra time: %zu (--format json has them all)",
			   table->row_count - PARTS_SHOWN);
	if (tail->parts.fold_digits)
		answer_say(answer, "The parts have more than %s names, so digits are folded to #.",
			   human_count(NAMES_MAX).text);
}

static void add_worst(const struct tail *tail, const char *inputs, struct answer *answer)
{
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (size_t i = 0; i < tail->worst_count; i++) {
		const struct instance *worst = &tail->worst[i];
		const struct tail_part *part = tail_cause_of_worst(tail, i);
		SCOPED char *title = part ? name_title(part->row.domain, part->row.name) : NULL;
		struct table *cause = fields_new(answer, TABLE_PLAIN);
		SCOPED char *command = text_format("tracectl export %s --pid %" PRIu32 " --from %" PRId64
						   "ns --to %" PRId64 "ns -o slow-%zu.json",
						   inputs, worst->process->pid, start_of(worst),
						   start_of(worst) + worst->dur_ns, i + 1);

		if (part)
			add_part_name(cause, part);
		row_begin(table, FOR_ALL);
		row_add(table, "#", NULL, value_integer(i + 1));
		row_add(table, "duration", NULL, value_duration(worst->dur_ns));
		row_add(table, "at", NULL, value_duration(start_of(worst)));
		row_add(table, "pid", "pid", value_integer(worst->process->pid));
		row_add(table, "tid", "tid", value_integer(worst->tid));
		row_add(table, NULL, "ts_ns", value_integer(worst->ts_ns));
		row_add(table, NULL, "dur_ns", value_duration(worst->dur_ns));
		row_add(table, "mostly in", NULL, value_text(title));
		row_add(table, NULL, "cause", known_if(part, value_fields(cause)));
		row_add(table, NULL, "export", value_text(command));
		if (!i) {
			answer_show(answer, "The worst", table);
			answer_add(answer, BLOCK_HEADING, "To see one at ui.perfetto.dev");
		}
		answer_add(answer, BLOCK_COMMAND, "%s", command);
	}
	answer_list(answer, "worst", table);
}

/* A saved request is rightly explained, though slower ones with other causes may be gone. */
static char *caveat_of(const struct tail *tail)
{
	SCOPED char *reason = tail->doubt ? NULL : gap_reason(gaps_worst_loss(&tail->gaps));

	return reason ? text_format(
				"this covers only the surviving events, and slower ranges may be missing: %s",
				reason)
		      : NULL;
}

void tail_answer(const struct tail *tail, const char *inputs, struct answer *answer)
{
	SCOPED char *title = name_title(tail->domain, tail->plain_name ?: tail->name);
	SCOPED char *caveat = caveat_of(tail);

	answer->json_indent = 0;
	answer_field(answer, "name", value_text(tail->name));
	answer_verdict(answer, verdicts[tail->verdict], STATUS_DONE);
	answer_field(answer, "count", value_count(tail->durations.count));
	answer_field(answer, "unfinished", value_count(tail->unfinished));
	answer_field(answer, "typical_count", value_count(tail->sizes[GROUP_TYPICAL]));
	answer_field(answer, "slow_count", value_count(tail->sizes[GROUP_SLOW]));
	add_times(answer->fields, tail->whole);
	add_waiting(tail, answer->fields, tail->whole);
	row_add_optional(answer->fields, "domain", value_text(tail->domain));
	row_add_optional(answer->fields, "doubt", value_text(tail->doubt));
	row_add_optional(answer->fields, "caveat", value_text(caveat));

	answer_say(answer, "%s: %s finished; p50 %s, p99 %s, max %s", title,
		   human_count(tail->durations.count).text,
		   human_time((double)histogram_percentile(&tail->durations, 50)).text,
		   human_time((double)histogram_percentile(&tail->durations, 99)).text,
		   human_time((double)tail->durations.max).text);
	if (tail->domain)
		answer_say(answer, "Several %s have this name. For another, ask for '%s'.",
			   tail->among_modules ? "modules" : "NVTX domains", tail->other_choice);
	if (tail_has_long_unfinished(tail))
		answer_say(answer, "Open or cut, and so left out: %s, of which one had lasted %s",
			   human_count(tail->unfinished).text,
			   human_time((double)tail->longest_unfinished_ns).text);
	else if (tail->unfinished)
		answer_say(answer, "Open or cut, and so left out: %s", human_count(tail->unfinished).text);
	if (caveat)
		answer_say(answer, "Note that %s.", caveat);
	say_verdict(tail, answer);
	add_parts(tail, answer);
	add_worst(tail, inputs, answer);
	if (tail->gaps.count)
		answer_list(answer, "gaps", gap_table(answer, &tail->gaps));
}

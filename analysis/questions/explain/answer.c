/* An explanation as text, Markdown or JSON. */
#include "analysis/questions/explain/tail.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
	PARTS_SHOWN = 12
};

static const char *const kinds[] = {
	[PART_RANGE] = "range", [PART_OPERATOR] = "operator", [PART_GAP] = "gap", [PART_STALL] = "stall"};
static const char *const verdicts[] = {[VERDICT_TOO_FEW] = "too_few",
				       [VERDICT_NO_TAIL] = "no_tail",
				       [VERDICT_EVEN] = "even",
				       [VERDICT_SPREAD] = "spread",
				       [VERDICT_CAUSES] = "causes"};

static bool has_tail(const struct tail *tail)
{
	return tail->verdict != VERDICT_TOO_FEW && tail->verdict != VERDICT_NO_TAIL;
}

static bool is_present(const struct tail_part *part)
{
	return part->groups[GROUP_TYPICAL].ns >= 0.5 || part->groups[GROUP_SLOW].ns >= 0.5;
}

static double share_of(const struct tail *tail, double ns)
{
	return ns / fmax(1, extra_of(tail->whole, GROUP_SLOW).ns);
}

static int64_t start_of(const struct instance *instance)
{
	int64_t ns = instance->ts_ns - instance->process->run_first_ns;

	return ns > 0 ? ns : 0;
}

static char *export_command(const struct tail *tail, size_t index, const char *inputs)
{
	const struct instance *worst = &tail->worst[index];

	return text_format("tracectl export %s --pid %" PRIu32 " --from %" PRId64 "ns --to %" PRId64
			   "ns -o slow-%zu.json",
			   inputs, worst->process->pid, start_of(worst), start_of(worst) + worst->dur_ns,
			   index + 1);
}

static void write_cause(const struct tail *tail, const struct tail_part *part, struct page *page)
{
	struct amount extra = extra_of(part->groups, GROUP_SLOW);
	const char *note = "";
	char *subject;

	if (part->kind == PART_GAP)
		subject = text_copy("time that no inner range or operator covers");
	else if (part->kind == PART_STALL)
		subject = text_copy("the tracer's own stalls, which a larger LIBTRACE_BUFFER may remove");
	else
		subject = text_format("the %s '%s'", kinds[part->kind], part->name);
	if (part->kind != PART_STALL && extra.waiting_ns >= extra.ns / 2)
		note = " The thread was mostly off the CPU: blocked, or waiting for a core.";
	else if (part->groups[GROUP_TYPICAL].calls > 0 &&
		 extra.calls >= part->groups[GROUP_TYPICAL].calls / 2)
		note = " It is called more often.";
	page_sentence(page, "%.0f%% of the extra time (%s) is in %s.%s", 100 * share_of(tail, extra.ns),
		      human_time(extra.ns).text, subject, note);
	free(subject);
}

static void write_verdict(const struct tail *tail, struct page *page)
{
	if (tail->verdict == VERDICT_TOO_FEW) {
		page_sentence(page, "Too few to compare: that takes %d.", TAIL_LEAST_COUNT);
		return;
	}
	page_sentence(page, "The slowest 1%% (%s compared) take %s on average, and typical ones %s.%s",
		      human_count(tail->sizes[GROUP_SLOW]).text, human_time(tail->whole[GROUP_SLOW].ns).text,
		      human_time(tail->whole[GROUP_TYPICAL].ns).text,
		      has_tail(tail) ? "" : " There is no slow tail to explain.");
	if (tail->verdict == VERDICT_EVEN)
		page_sentence(
			page,
			"No part stands out: all slow down alike, as with a larger input or a slower CPU.");
	if (tail->verdict == VERDICT_SPREAD)
		page_sentence(page, "No part stands out: the extra time is spread over many.");
	for (size_t i = 0; i < tail->parts.count; i++)
		if (((const struct tail_part *)tail->parts.values[i])->is_cause)
			write_cause(tail, tail->parts.values[i], page);
	if (has_tail(tail) && tail->has_cpu_time)
		page_sentence(page, "In all, the thread was off the CPU for %.0f%% of the extra time.",
			      100 * share_of(tail, extra_of(tail->whole, GROUP_SLOW).waiting_ns));
	else if (has_tail(tail) && !tail->instances[0].async)
		page_sentence(page,
			      "To tell working from waiting, record with --categories +thread_cpu_time.");
}

static void add_owned(struct table *table, char *text)
{
	table_add(table, text);
	free(text);
}

static void add_part_row(const struct tail *tail, const struct tail_part *part, struct table *table)
{
	struct amount extra = extra_of(part->groups, GROUP_SLOW);

	table_add(table, part->name);
	table_add(table, kinds[part->kind]);
	table_add(table, human_time(fmax(0, part->groups[GROUP_TYPICAL].ns)).text);
	table_add(table, human_time(fmax(0, part->groups[GROUP_SLOW].ns)).text);
	add_owned(table, text_format("%c%s", extra.ns <= -1 ? '-' : '+', human_time(fabs(extra.ns)).text));
	add_owned(table, text_format("%lld%%", llround(100 * share_of(tail, extra.ns))));
	add_owned(table, part->kind == PART_GAP
				 ? text_copy("")
				 : text_format("%.1f / %.1f", part->groups[GROUP_TYPICAL].calls,
					       part->groups[GROUP_SLOW].calls));
	if (tail->has_cpu_time)
		table_add(table, human_time(extra.waiting_ns).text);
}

static void write_parts(const struct tail *tail, struct page *page)
{
	struct table table;
	size_t present = 0;

	table_begin(&table, tail->has_cpu_time ? "<part,<kind,typical,slowest,extra,share,calls,extra off CPU"
					       : "<part,<kind,typical,slowest,extra,share,calls");
	for (size_t i = 0; i < tail->parts.count; i++)
		if (is_present(tail->parts.values[i]) && present++ < PARTS_SHOWN)
			add_part_row(tail, tail->parts.values[i], &table);
	table_print(&table, page, "Mean self time of each part");
	if (present > PARTS_SHOWN)
		page_sentence(page, "Parts with less extra time: %zu (--format json has them all)",
			      present - PARTS_SHOWN);
}

static void write_worst(const struct tail *tail, const char *inputs, struct page *page)
{
	struct table table;

	table_begin(&table, "#,duration,at,pid,tid,<mostly in");
	for (size_t i = 0; i < tail->worst_count; i++) {
		const struct tail_part *cause = tail_cause_of_worst(tail, i);

		table_add_number(&table, (int64_t)i + 1);
		table_add(&table, human_time((double)tail->worst[i].dur_ns).text);
		table_add(&table, human_time((double)start_of(&tail->worst[i])).text);
		table_add_number(&table, tail->worst[i].process->pid);
		table_add_number(&table, tail->worst[i].tid);
		table_add(&table, cause ? cause->name : "-");
	}
	table_print(&table, page, "The worst");
	if (tail->worst_count)
		page_heading(page, "To see one at ui.perfetto.dev");
	for (size_t i = 0; i < tail->worst_count; i++) {
		char *command = export_command(tail, i, inputs);

		/* Indented, it is a code block in Markdown. */
		fputs(page->markdown && !i ? "\n    " : "    ", page->out);
		put_terminal(page->out, command);
		fputc('\n', page->out);
		free(command);
	}
}

void tail_write_page(const struct tail *tail, const char *inputs, struct page *page)
{
	page_sentence(page, "%s: %s finished; p50 %s, p99 %s, max %s", tail->name,
		      human_count(tail->durations.count).text,
		      human_time((double)histogram_percentile(&tail->durations, 50)).text,
		      human_time((double)histogram_percentile(&tail->durations, 99)).text,
		      human_time((double)tail->durations.max).text);
	if (tail->unfinished)
		page_sentence(page, "Open or cut, and so left out: %s", human_count(tail->unfinished).text);
	write_verdict(tail, page);
	if (has_tail(tail))
		write_parts(tail, page);
	write_worst(tail, inputs, page);
}

static void put_times(const struct tail *tail, const struct amount *groups, FILE *out)
{
	struct amount extra = extra_of(groups, GROUP_SLOW);

	fprintf(out, "\"typical_ns\":%lld,\"slow_ns\":%lld,\"extra_ns\":%lld,\"extra_waiting_ns\":",
		llround(groups[GROUP_TYPICAL].ns), llround(groups[GROUP_SLOW].ns), llround(extra.ns));
	if (tail->has_cpu_time)
		put_integer(out, llround(extra.waiting_ns));
	else
		fputs("null", out);
}

static void put_part_name(const struct tail_part *part, FILE *out)
{
	fprintf(out, "\"kind\":\"%s\",\"cat\":\"%s\",\"name\":", kinds[part->kind], part->category);
	put_json_string(out, part->name);
}

static void put_part(const struct tail *tail, const struct tail_part *part, FILE *out)
{
	put_part_name(part, out);
	fprintf(out, ",\"cause\":%s,\"typical_calls\":%.6g,\"slow_calls\":%.6g,",
		part->is_cause ? "true" : "false", part->groups[GROUP_TYPICAL].calls,
		part->groups[GROUP_SLOW].calls);
	put_times(tail, part->groups, out);
}

static void put_worst(const struct tail *tail, size_t index, const char *inputs, FILE *out)
{
	const struct instance *worst = &tail->worst[index];
	const struct tail_part *cause = tail_cause_of_worst(tail, index);
	char *command = export_command(tail, index, inputs);

	fprintf(out,
		"\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts_ns\":%" PRId64 ",\"dur_ns\":%" PRId64
		",\"cause\":",
		worst->process->pid, worst->tid, worst->ts_ns, worst->dur_ns);
	fputs(cause ? "{" : "null", out);
	if (cause)
		put_part_name(cause, out);
	fputs(cause ? "},\"export\":" : ",\"export\":", out);
	put_json_string(out, command);
	free(command);
}

void tail_write_json(const struct tail *tail, const char *inputs, FILE *out)
{
	size_t written = 0;

	fputs("{\"version\":1,\"name\":", out);
	put_json_string(out, tail->name);
	fprintf(out,
		",\"verdict\":\"%s\",\"count\":%" PRIu64 ",\"unfinished\":%" PRIu64
		",\"typical_count\":%zu,\"slow_count\":%zu,",
		verdicts[tail->verdict], tail->durations.count, tail->unfinished, tail->sizes[GROUP_TYPICAL],
		tail->sizes[GROUP_SLOW]);
	put_times(tail, tail->whole, out);
	fputs(",\n\"parts\":[", out);
	for (size_t i = 0; i < tail->parts.count; i++) {
		if (!is_present(tail->parts.values[i]))
			continue;
		fputs(written++ ? ",\n{" : "\n{", out);
		put_part(tail, tail->parts.values[i], out);
		fputc('}', out);
	}
	fputs("],\n\"worst\":[", out);
	for (size_t i = 0; i < tail->worst_count; i++) {
		fputs(i ? ",\n{" : "\n{", out);
		put_worst(tail, i, inputs, out);
		fputc('}', out);
	}
	fputs("]}\n", out);
}

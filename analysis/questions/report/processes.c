/* The report's processes: how each ended, what it saved, and where its threads were last. */
#include "analysis/model/ending.h"
#include "analysis/model/events.h"
#include "analysis/questions/report/sections.h"

#include <inttypes.h>
#include <string.h>

enum {
	PROCESSES_SHOWN = 8,
	OPEN_RANGES_SHOWN = 200
};

static char *state_of(const struct report *report, const struct libtrace_process *process)
{
	if (process->state_unknown)
		return text_copy("may be running");
	return process->live ? text_copy("running")
			     : end_describe(report->reader, process, report->summary.cut);
}

static void add_process(const struct report *report, struct table *table,
			const struct libtrace_process *process)
{
	struct table *words = fields_new(report->answer, TABLE_OF_ARRAYS);
	SCOPED char *line = process_command_line(process);
	SCOPED char *state = process->index < PROCESSES_SHOWN ? state_of(report, process) : NULL;

	for (const char *const *word = process->command; *word; word++)
		row_add(words, NULL, NULL, value_text(*word));
	row_begin(table, process->index < PROCESSES_SHOWN ? FOR_ALL : FOR_PROGRAMS);
	row_add(table, NULL, "host", value_text(process->host));
	row_add(table, "pid", "pid", value_integer(process->pid));
	row_add(table, NULL, "parent", value_integer(process->parent_pid));
	row_add(table, "rank", "rank", known_if(process->rank >= 0, value_integer(process->rank)));
	row_add(table, "host", NULL, value_text(process->host));
	row_add(table, NULL, "command", value_fields(words));
	row_add(table, NULL, "clean_exit", value_flag(process->clean_exit));
	row_add(table, NULL, "live", value_flag(process->live));
	row_add(table, NULL, "run", value_integer(process->run));
	row_add(table, NULL, "run_id", value_text(process->run_id));
	row_add(table, NULL, "exit_code",
		known_if(process->has_status && !process->exit_signal, value_integer(process->exit_code)));
	row_add(table, NULL, "exit_signal",
		known_if(process->exit_signal, value_integer(process->exit_signal)));
	row_add(table, "records", "recorded", value_count(process->recorded));
	row_add(table, NULL, "dropped", value_count(process->dropped));
	row_add(table, NULL, "path", value_text(process->path));
	row_add_optional(table, "state_unknown", known_if(process->state_unknown, value_flag(true)));
	row_add_optional(table, "immediate_exit",
			 known_if(process->immediate_exit >= 0, value_integer(process->immediate_exit)));
	row_add(table, "span", NULL, value_duration(process->last_ns - process->first_ns));
	row_add(table, "state", NULL, value_text(state));
	row_add(table, "command", NULL, value_text(line));
}

/* How the command of `tracectl record` ended, if badly. Each rank may have had a command of its own. */
static void say_bad_ending(const struct report *report)
{
	const struct libtrace_process *failed = NULL;
	const struct libtrace_process *process;
	SCOPED char *ending = NULL;
	bool all_alike = true;

	for (size_t i = 0; !ending && (failed = libtrace_process_at(report->reader, i)); i++)
		ending = bad_ending(failed->exit_signal, failed->exit_code);
	if (!ending)
		return;
	for (size_t i = 0; (process = libtrace_process_at(report->reader, i)); i++)
		all_alike &= !process->has_status || (process->exit_signal == failed->exit_signal &&
						      process->exit_code == failed->exit_code);
	if (all_alike || failed->rank < 0)
		answer_say(report->answer, "The command %s.", ending);
	else
		answer_say(report->answer, "The command of rank %" PRId64 " %s.", failed->rank, ending);
}

struct table *report_processes(const struct report *report)
{
	size_t count = libtrace_process_count(report->reader);
	struct answer *answer = report->answer;
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (size_t i = 0; i < count; i++)
		add_process(report, table, libtrace_process_at(report->reader, i));
	answer_show(answer, "Processes", table);
	if (count > PROCESSES_SHOWN)
		answer_say(answer, "... and %zu more processes", count - PROCESSES_SHOWN);
	/* Of several runs it could mean any. */
	if (libtrace_run_count(report->reader) == 1)
		say_bad_ending(report);
	return table;
}

/* People see it as --from and --to take it, rounded outwards. */
static void add_instant(struct table *table, const char *title, const char *key,
			const struct libtrace_event *note, int64_t round_up_ns)
{
	int64_t ns = note_number(note, key) - note->process->run_first_ns;
	int64_t ms = ns > 0 ? (ns + round_up_ns) / 1000000 : 0;

	row_add(table, title, key,
		shown_as(short_format("%" PRId64 ".%03" PRId64 "s", ms / 1000, ms % 1000).text,
			 value_integer(note_number(note, key))));
}

static int add_snapshot(const struct libtrace_event *note, void *table)
{
	struct libtrace_args arg;

	if (strcmp(note->label->name, "snapshot") != 0)
		return 0;
	row_begin(table, FOR_ALL);
	row_add(table, NULL, "process", value_integer(note->process->index));
	row_add(table, "pid", "pid", value_integer(note->process->pid));
	row_add(table, NULL, "cause", value_text(note_text(note, "cause", &arg)));
	row_add(table, NULL, "name", value_text(note_text(note, "name", &arg)));
	row_add(table, NULL, "dur_ns", value_duration(note_number(note, "dur_ns")));
	add_instant(table, "from", "from_ns", note, 0);
	add_instant(table, "to", "to_ns", note, 999999);
	row_add(table, "cause", NULL, value_text(note_text(note, "cause", &arg)));
	return 0;
}

struct table *report_snapshots(const struct report *report)
{
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	notes_each(report->reader, add_snapshot, table);
	answer_show(report->answer, "Snapshots", table);
	return table;
}

struct table *report_open_ranges(const struct report *report)
{
	const struct summary *summary = &report->summary;
	struct table *table = table_new(report->answer, TABLE_PLAIN);

	for (size_t i = 0; i < summary->open_listed; i++) {
		const struct open_range *range = &summary->open_ranges[i];
		SCOPED char *title = name_title(range->domain, range->name);

		row_begin(table, i < OPEN_RANGES_SHOWN ? FOR_ALL : FOR_PROGRAMS);
		row_add(table, NULL, "cat", value_text(range->category));
		row_add(table, NULL, "name", value_text(range->name));
		row_add(table, NULL, "thread", value_text(range->thread_name));
		row_add(table, "pid", "pid", value_integer(range->process->pid));
		row_add(table, "tid", "tid", value_integer(range->tid));
		row_add(table, "thread", NULL, value_text(range->thread_name));
		row_add(table, "depth", "depth",
			shown_as(range->async ? "-" : NULL, value_integer(range->depth)));
		row_add(table, NULL, "async", value_flag(range->async));
		row_add(table, "name", NULL, value_text(title));
		row_add(table, "open for", "dur_ns", value_duration(range->age_ns));
		row_add_optional(table, "domain", known_if(*range->domain, value_text(range->domain)));
	}
	answer_show(report->answer, "Open ranges: where each thread was last", table);
	if (summary->open > OPEN_RANGES_SHOWN)
		answer_say(report->answer, "... and %s more",
			   human_count(summary->open - OPEN_RANGES_SHOWN).text);
	return table;
}

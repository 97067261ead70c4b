#include "analysis/cli/steer.h"

#include "analysis/questions/report/report.h"
#include "format/clock.h"

#include <stdlib.h>
#include <string.h>

const struct option_spec steer_options[] = {
	{"timeout", 0, "TIME", "how long to wait for the answers (5s)"},
	/* The rest are the reader's filters that choose processes. */
	{"pid", 0, "LIST", "only these processes"},
	{"rank", 0, "LIST", "only these ranks, such as 0,4-7"},
	{"last", 0, NULL, "only the newest run"},
	{"run", 0, "ID", "only the run with this id"},
	{0},
};

static const char *const results[] = {
	[OUTCOME_NOTED] = "noted: stream mode keeps every event",
	[OUTCOME_ENDED] = "no answer: it has exited",
	[OUTCOME_DEAD] = "no answer: it is dead (killed, _exit or exec)",
	[OUTCOME_DENIED] = "no answer: no permission to write its ring file",
	[OUTCOME_NO_RINGS] = "no answer: its ring file is not on this host",
	[OUTCOME_STOPPED] = "no answer: it is stopped, and will obey once continued",
	[OUTCOME_SILENT] = "no answer yet: its collector thread is stuck or missing",
};

static struct libtrace_reader *open_processes(const struct invocation *invocation)
{
	struct libtrace_reader *reader = reader_for(invocation);

	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (strcmp(option->name, "timeout") != 0 &&
		    libtrace_set_filter(reader, option->name, option->value))
			fail("--%s", libtrace_error(reader));
	}
	if (!invocation->operand_count)
		fail("%s needs the trace file or directory of a running program", invocation->command->name);
	if (libtrace_open(reader, (const char *const *)invocation->operands, invocation->operand_count))
		fail("%s", libtrace_error(reader));
	return reader;
}

static void add_row(struct table *table, const struct libtrace_process *process, const char *result)
{
	char *command = process_command_line(process);

	table_add_number(table, process->pid);
	table_add_number(table, process->rank);
	table_add(table, result);
	table_add(table, command);
	free(command);
}

int steer(const struct invocation *invocation, unsigned request, const char *done)
{
	uint64_t timeout_ns = option_duration(invocation, "timeout", 5ULL * NS_PER_SECOND);
	struct libtrace_reader *reader = open_processes(invocation);
	size_t count = libtrace_process_count(reader);
	enum control_outcome *outcomes = allocate(count, sizeof(*outcomes));
	bool answered = false;
	struct table table;

	if (control_request(reader, request, timeout_ns, outcomes))
		fail("%s", libtrace_error(reader));
	table_begin(&table, "pid,rank,<result,<command");
	for (size_t i = 0; i < count; i++) {
		add_row(&table, libtrace_process_at(reader, i), results[outcomes[i]] ?: done);
		answered |= outcomes[i] == OUTCOME_ANSWERED || outcomes[i] == OUTCOME_NOTED;
	}
	table_print(&table, &(struct page){.out = stdout}, NULL);
	free(outcomes);
	libtrace_reader_free(reader);
	fflush(stdout);
	if (!answered)
		complain("no process answered");
	return answered ? STATUS_DONE : STATUS_UNUSABLE;
}

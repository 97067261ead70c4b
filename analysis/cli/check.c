/* tracectl check */
#include "analysis/cli/command.h"
#include "analysis/cli/progress.h"
#include "analysis/questions/check/budget.h"

#include <string.h>

static int read_options(struct rules *rules, struct tolerance *tolerance, const struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (!strcmp(option->name, "budget"))
			rules_add_argument(rules, option->value);
		else if (!strcmp(option->name, "budgets") && rules_add_file(rules, option->value))
			return -1;
		if (!strcmp(option->name, "accept") && tolerance_add(tolerance, option->value))
			return -1;
	}
	if (!rules->count)
		return fail("check needs a rule: --budget 'decode:p99<5ms', or --budgets FILE");
	return rules->bad ? -1 : 0;
}

/* A capture that cannot be opened is an answer too, which CI wants in its format. */
static int check(struct invocation *invocation, const struct rules *rules, struct tolerance tolerance)
{
	struct libtrace_reader *reader = invocation->reader = reader_for(invocation, NULL);
	bool opened;

	if (!reader || open_output(invocation))
		return -1;
	progress_follow(reader);
	opened = !libtrace_open(reader, (const char *const *)invocation->operands, invocation->operand_count);
	return check_ask(&invocation->answer, rules, tolerance, reader, opened) ?: give_answer(invocation);
}

static int execute(struct invocation *invocation)
{
	struct rules rules = {0};
	struct tolerance tolerance = {0};
	int status;

	if (!invocation->operand_count)
		return fail("check needs a trace file or directory: tracectl check %s",
			    invocation->command->usage);
	status = read_options(&rules, &tolerance, invocation) ?: check(invocation, &rules, tolerance);
	rules_free(&rules);
	return status;
}

const struct command command_check = {
	.name = "check",
	.usage = "--budget RULE|--budgets FILE... PATH... [OPTION]...",
	.summary = "fail if a capture breaks a budget of time, calls or memory",
	.examples =
		"  tracectl check --budget 'decode:p99<5ms' --budget 'inference:count>=100' libtrace-out\n"
		"  tracectl check --budget 'process_memory_hwm:max<2GiB' libtrace-out --last\n"
		"  tracectl check --budgets budgets.txt libtrace-out --format junit -o budgets.xml\n",
	.options =
		(const struct option_spec[]){
			{"budget", 0, "RULE",
			 "NAME:METRIC<LIMIT, or <= > >= ==; metrics: count total self min mean median pNN max"},
			{"budgets", 0, "FILE", "one rule a line; # starts a comment"},
			ACCEPT_OPTION,
			{"format", 0, "text|json|md|junit", "by default from the suffix of FILE, else text"},
			{"output", 'o', "FILE", "instead of stdout"},
			{0}},
	.groups = TAKES_FILTERS,
	.execute = execute,
};

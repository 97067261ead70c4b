/* tracectl check */
#include "analysis/cli/command.h"
#include "analysis/model/soundness.h"
#include "analysis/questions/check/budget.h"
#include "analysis/render/destination.h"
#include "analysis/render/progress.h"

#include <string.h>
#include <unistd.h>

enum format {
	AS_TEXT,
	AS_JSON,
	AS_MARKDOWN,
	AS_JUNIT
};

static void read_rules(struct rules *rules, const struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (!strcmp(option->name, "budget"))
			rules_add_argument(rules, option->value);
		else if (!strcmp(option->name, "budgets"))
			rules_add_file(rules, option->value);
	}
	if (!rules->count)
		fail("check needs a rule: --budget 'decode:p99<5ms', or --budgets FILE");
}

static void complain_of_problems(const struct audit *audit)
{
	if (audit->broken)
		complain(BROKEN_CAPTURE, audit->broken);
	for (size_t i = 0; i < audit->finding_count; i++)
		if (audit->findings[i].problem)
			complain("cannot judge %s: %s", audit->findings[i].rule->text,
				 audit->findings[i].problem);
}

static void write_audit(const struct audit *audit, enum format format, FILE *out)
{
	if (!audit->broken)
		report_warn_of_caveats(&audit->report);
	/* A terminal need not show them twice. */
	if (!isatty(fileno(out)))
		complain_of_problems(audit);
	if (format == AS_JSON)
		audit_write_json(audit, out);
	else if (format == AS_JUNIT)
		audit_write_junit(audit, out);
	else
		audit_write_page(audit, &(struct page){.out = out, .markdown = format == AS_MARKDOWN});
}

static int check(const struct invocation *invocation, const struct rules *rules)
{
	enum format format = option_format(invocation, option_text(invocation, "output"));
	struct libtrace_reader *reader = reader_for(invocation);
	FILE *out = destination_open(option_text(invocation, "output"));
	struct audit audit;

	progress_follow(reader);
	audit_make(
		&audit, rules, reader,
		!libtrace_open(reader, (const char *const *)invocation->operands, invocation->operand_count));
	write_audit(&audit, format, out);
	destination_close(out);
	audit_free(&audit);
	libtrace_reader_free(reader);
	return audit.status;
}

static int run(const struct invocation *invocation)
{
	struct rules rules = {0};
	int status;

	if (!invocation->operand_count)
		fail("check needs a trace file or directory: tracectl check %s", invocation->command->usage);
	read_rules(&rules, invocation);
	status = rules.bad ? STATUS_UNUSABLE : check(invocation, &rules);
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
			{"format", 0, "text|json|md|junit", "by default from the suffix of FILE, else text"},
			{"output", 'o', "FILE", "instead of stdout"},
			{0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

/* tracectl ranks */
#include "analysis/cli/command.h"
#include "analysis/model/caveats.h"
#include "analysis/questions/ranks/job.h"

#include <string.h>

static int execute(struct invocation *invocation)
{
	SCOPED const char **globs = allocate(invocation->option_count, sizeof(*globs));
	struct ranks_request request = {.wait_globs = globs, .step_name = option_text(invocation, "step")};

	for (size_t i = 0; i < invocation->option_count; i++)
		if (!strcmp(invocation->options[i].name, "wait"))
			globs[request.wait_glob_count++] = invocation->options[i].value;
	if (open_reader(invocation, 0) || ranks_ask(&invocation->answer, invocation->reader, request))
		return -1;
	caveats_warn((struct gathered){.reader = invocation->reader});
	return give_answer(invocation);
}

const struct command command_ranks = {
	.name = "ranks",
	.usage = "PATH... [OPTION]...",
	.summary = "which rank of a job holds the others up, and where a hung job stands",
	.examples = "  tracectl ranks libtrace-out\n"
		    "  tracectl ranks libtrace-out --last --wait 'exchange*' --wait sync --format json\n",
	.options =
		(const struct option_spec[]){
			{"format", 0, "text|json|md", "by default from the suffix of FILE, else text"},
			{"output", 'o', "FILE", "instead of stdout"},
			{"wait", 0, "GLOB", "the ranges in which ranks wait for each other; may be repeated"},
			{"step", 0, "NAME", "the range whose end ends a round"},
			{0}},
	.groups = TAKES_FILTERS,
	.execute = execute,
};

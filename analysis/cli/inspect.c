/* tracectl inspect */
#include "analysis/cli/command.h"
#include "analysis/questions/inspect/inspection.h"

static int execute(struct invocation *invocation)
{
	if (invocation->operand_count != 1)
		return fail("inspect needs one program: tracectl inspect ./app");
	return inspect_ask(&invocation->answer, invocation->operands[0]) ?: give_answer(invocation);
}

const struct command command_inspect = {
	.name = "inspect",
	.usage = "PROGRAM",
	.summary = "which traced APIs a program uses, or why it cannot be traced; runs nothing",
	.examples = "  tracectl inspect ./app\n"
		    "  tracectl inspect plugins/libbackend.so\n",
	.options = (const struct option_spec[]){{0}},
	.execute = execute,
};

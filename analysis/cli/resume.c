/* tracectl resume */
#include "analysis/cli/steer.h"

static int execute(struct invocation *invocation)
{
	return steer(invocation, CONTROL_RESUME, "recording");
}

const struct command command_resume = {
	.name = "resume",
	.usage = "PATH... [OPTION]...",
	.summary = "record again in a running program that is paused",
	.examples = "  tracectl resume libtrace-out\n"
		    "  tracectl resume libtrace-out --rank 0,4-7\n",
	.options = steer_options,
	.execute = execute,
};

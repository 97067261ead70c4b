/* tracectl pause */
#include "analysis/cli/steer.h"

static int execute(struct invocation *invocation)
{
	return steer(invocation, CONTROL_PAUSE, "paused");
}

const struct command command_pause = {
	.name = "pause",
	.usage = "PATH... [OPTION]...",
	.summary = "stop recording in a running program, which carries on",
	.examples = "  tracectl pause libtrace-out\n"
		    "  tracectl pause libtrace-out --rank 0,4-7\n",
	.options = steer_options,
	.execute = execute,
};

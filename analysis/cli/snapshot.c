/* tracectl snapshot */
#include "analysis/cli/steer.h"

static int execute(struct invocation *invocation)
{
	return steer(invocation, CONTROL_SNAPSHOT, "saved");
}

const struct command command_snapshot = {
	.name = "snapshot",
	.usage = "PATH... [OPTION]...",
	.summary = "save what a running program's flight recorder holds",
	.examples = "  tracectl snapshot libtrace-out\n"
		    "  tracectl snapshot libtrace-out --rank 0,4-7\n",
	.options = steer_options,
	.execute = execute,
};

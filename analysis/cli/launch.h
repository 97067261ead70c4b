/* Runs a command under the tracer, and completes its traces afterwards. */
#pragma once

#include "analysis/cli/command.h"
#include "analysis/model/provenance.h"

#include <stdio.h>

struct launch {
	/* The caller's; both may be zero. */
	struct batch_place place;
	FILE *log; /* takes the command's output; it then runs detached from the terminal */

	char *run_id;
	char *directory; /* holds all of the run's traces */
	int wait_status;
	bool started;
	int interruption; /* the last signal that asked us to end meanwhile, or 0 */
};

/* Runs `argv` with its output under `pattern`, passing signals on, and waits for it. */
void launch_run(struct launch *launch, char *const *argv, const char *pattern);
/* Folds the run's leftover rings into its traces, with how it ended. NULL if the run recorded nothing. */
struct libtrace_reader *launch_complete(const struct launch *launch);
void launch_free(struct launch *launch);
/* The command's exit code. If a signal ended the command, that signal ends the tool. */
int launch_exit_status(const struct launch *launch);

/* For repeated runs. */
uint64_t launch_run_count(const struct invocation *invocation, const char *option, uint64_t fallback,
			  uint64_t least);
uint64_t launch_random(void);
void launch_show_progress(const char *what, struct batch_place place);
/* Ends the tool by the signal that interrupted the run, whatever the command made of it. */
void launch_end_if_interrupted(const struct launch *launch);

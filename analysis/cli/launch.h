/* Runs a command under the tracer, and completes its traces afterwards. */
#pragma once

#include "analysis/cli/command.h"
#include "analysis/model/provenance.h"

#include <stdio.h>

struct launch {
	/* The caller's; both may be zero. */
	struct batch_place place;
	FILE *log; /* takes the command's output; it then runs detached from the terminal */

	char *name; /* marks its processes; other commands may share the run's id */
	char *run_id;
	char *directory;                /* holds all of the run's traces */
	struct libtrace_reader *reader; /* open on them; NULL if nothing was recorded */
	int wait_status;
	bool started;
	int interruption; /* the last signal that asked us to end meanwhile, or 0 */
};

/*
 * Runs `argv` with its output under `pattern`, passing signals on, and waits for it. Then it folds the run's
 * leftover rings into its traces, with how it ended. Free the launch whatever the result.
 */
int launch_run(struct launch *launch, char *const *argv, const char *pattern);
void launch_free(struct launch *launch);
/* The command's exit code. If a signal ended the command, that signal ends the tool. */
int launch_exit_status(const struct launch *launch);

/* For repeated runs. */
int launch_check_runs(const char *option, uint64_t count, uint64_t least);
int launch_random(uint64_t *random);
void launch_show_progress(const char *what, struct batch_place place);
/* Raises the signal that interrupted the run, whatever the command made of it. Gives 0, or an exit status. */
int launch_end_if_interrupted(const struct launch *launch);

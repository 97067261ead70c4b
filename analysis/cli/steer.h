/* What pause, resume and snapshot share. */
#pragma once

#include "analysis/cli/command.h"
#include "analysis/reader/control.h"

extern const struct option_spec steer_options[];

/* Sends a CONTROL_ request, and lists the processes: those that answered, with `done`. Returns the exit
 * status. */
int steer(struct invocation *invocation, unsigned request, const char *done);

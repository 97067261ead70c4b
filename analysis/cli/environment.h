/* The variables under which a command is traced. */
#pragma once

#include "analysis/cli/command.h"

/* Checks the invocation's settings and puts them, and the preload, in this process's environment. */
int environment_prepare(const struct invocation *invocation);

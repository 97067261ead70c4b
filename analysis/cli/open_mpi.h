/*
 * Open MPI's mpirun gives the ranks on other hosts only the variables that it is told to. Slurm, Hydra, Flux
 * and PALS pass on the whole environment.
 */
#pragma once

#include "analysis/cli/command.h"

/* If the command is mpirun, has it pass on these variables where that is safe. `names` ends with NULL. */
void open_mpi_forward(const struct invocation *invocation, const char *const *names);

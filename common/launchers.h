/* What launchers say, in a process's environment, of its place in a job. */
#pragma once

#include "common/basics.h"

/* Names the `tracectl record` that started a process. For the Nth of repeated runs it ends in -N. */
#define RECORD_VARIABLE "LIBTRACE_RECORD"

/* Equal for all processes of one running kernel, whatever their host name. */
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_BYTES 37
/* A process's birth is its start time above this many bits of its pid. */
#define BIRTH_PID_BITS 22

/* clang-format off */
/* The ranks come first, and the most specific first of all: torchrun under srun has a rank from each. */
#define LAUNCH_VARIABLES(X) \
	X(RANK) X(OMPI_COMM_WORLD_RANK) X(PMI_RANK) X(FLUX_TASK_RANK) X(JSM_NAMESPACE_RANK) X(PMIX_RANK) \
	X(PALS_RANKID) X(SLURM_PROCID) \
	X(WORLD_SIZE) X(OMPI_COMM_WORLD_SIZE) X(PMI_SIZE) X(FLUX_JOB_SIZE) X(JSM_NAMESPACE_SIZE) \
	X(SLURM_STEP_NUM_TASKS) X(SLURM_NTASKS) \
	X(LOCAL_RANK) X(LOCAL_WORLD_SIZE) X(GROUP_RANK) X(NODE_RANK) \
	X(SLURM_JOB_ID) X(SLURM_STEP_ID) X(SLURM_PTY_PORT)

enum launch_variable {
#define X(name) VARIABLE_##name,
	LAUNCH_VARIABLES(X)
#undef X
	VARIABLE_COUNT,
	/* A launcher is known by the variable that holds its rank. */
	NO_LAUNCHER = VARIABLE_SLURM_PROCID + 1
};
/* clang-format on */

struct launch_numbers {
	int32_t of[VARIABLE_COUNT]; /* -1 unless it holds a number */
};

/* Each number is -1, and each size 0, if it is not known. */
struct rank {
	int64_t number; /* as well as one process can tell; a reader, which sees all, may know better */
	int64_t world_size;
	int64_t task; /* the place of the launcher's task, or of the node, that holds the local ranks */
	int64_t tasks;
	int64_t local;
	int64_t local_size;
	int64_t other; /* from the next launcher, in case the first one's was merely inherited */
	int64_t other_size;
	enum launch_variable launcher;
	bool nested;  /* `number` comes from the local rank, and not from the launcher alone */
	bool nominal; /* Slurm calls a batch script or a shell rank 0, although it has no fellows */
};

#define RANK_NONE ((struct rank){.number = -1, .task = -1, .local = -1, .other = -1, .launcher = NO_LAUNCHER})

void launch_numbers_clear(struct launch_numbers *numbers);
/* Takes a NAME=VALUE entry, if it gives one of the variables a number. */
void launch_numbers_take(struct launch_numbers *numbers, const char *entry);
void launch_numbers_take_all(struct launch_numbers *numbers, char *const *environment);

/* The first launcher from `first` on that gives a rank, or NO_LAUNCHER. */
enum launch_variable launcher_from(const struct launch_numbers *numbers, enum launch_variable first);
const char *launcher_name(enum launch_variable launcher);
/* How many ranks the launcher says that there are, or 0. */
int32_t launcher_size(const struct launch_numbers *numbers, enum launch_variable launcher);
struct rank launcher_rank(const struct launch_numbers *numbers, enum launch_variable launcher);

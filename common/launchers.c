#include "common/launchers.h"

#include "common/parse.h"

static const char names[VARIABLE_COUNT][24] = {
#define X(name) #name,
	LAUNCH_VARIABLES(X)
#undef X
};

void launch_numbers_clear(struct launch_numbers *numbers)
{
	for (size_t i = 0; i < VARIABLE_COUNT; i++)
		numbers->of[i] = -1;
}

void launch_numbers_take(struct launch_numbers *numbers, const char *entry)
{
	size_t size = strcspn(entry, "=");
	uint64_t number;

	for (size_t i = 0; i < VARIABLE_COUNT && entry[size]; i++)
		if (names[i][0] == entry[0] && !strncmp(names[i], entry, size) && !names[i][size] &&
		    parse_count(span_of(entry + size + 1), &number) && number <= INT32_MAX)
			numbers->of[i] = (int32_t)number;
}

void launch_numbers_take_all(struct launch_numbers *numbers, char *const *environment)
{
	for (; environment && *environment; environment++)
		launch_numbers_take(numbers, *environment);
}

enum launch_variable launcher_from(const struct launch_numbers *numbers, enum launch_variable first)
{
	while (first < NO_LAUNCHER && numbers->of[first] < 0)
		first++;
	return first;
}

const char *launcher_name(enum launch_variable launcher)
{
	return launcher < NO_LAUNCHER ? names[launcher] : "";
}

static int32_t size_in(const struct launch_numbers *numbers, enum launch_variable variable)
{
	return numbers->of[variable] < 0 ? 0 : numbers->of[variable];
}

int32_t launcher_size(const struct launch_numbers *numbers, enum launch_variable launcher)
{
	/* PALS gives none. PMIx gives none either, but Slurm does when it is Slurm's. */
	static const uint8_t sizes[NO_LAUNCHER] = {
		[VARIABLE_RANK] = VARIABLE_WORLD_SIZE,
		[VARIABLE_OMPI_COMM_WORLD_RANK] = VARIABLE_OMPI_COMM_WORLD_SIZE,
		[VARIABLE_PMI_RANK] = VARIABLE_PMI_SIZE,
		[VARIABLE_FLUX_TASK_RANK] = VARIABLE_FLUX_JOB_SIZE,
		[VARIABLE_JSM_NAMESPACE_RANK] = VARIABLE_JSM_NAMESPACE_SIZE,
		[VARIABLE_PMIX_RANK] = VARIABLE_SLURM_STEP_NUM_TASKS,
		[VARIABLE_SLURM_PROCID] = VARIABLE_SLURM_NTASKS};

	return launcher < NO_LAUNCHER && sizes[launcher] ? size_in(numbers, sizes[launcher]) : 0;
}

/* The step of salloc's shell has a number too great to be taken. */
static bool is_outside_steps(const struct launch_numbers *numbers)
{
	return (numbers->of[VARIABLE_SLURM_JOB_ID] >= 0 && numbers->of[VARIABLE_SLURM_STEP_ID] < 0) ||
	       numbers->of[VARIABLE_SLURM_PTY_PORT] >= 0;
}

/*
 * LOCAL_RANK may number the workers that a task has spawned, or be a script's copy of the task's own place on
 * its node, or its choice of a GPU. One of several tasks cannot tell which, so it keeps the task's rank.
 */
static void nest(struct rank *rank, const struct launch_numbers *numbers)
{
	int64_t group = numbers->of[VARIABLE_GROUP_RANK];
	int64_t node = group >= 0 ? group : numbers->of[VARIABLE_NODE_RANK];
	bool is_only_task = rank->task <= 0 && (rank->tasks < 2 || rank->nominal);
	bool may_nest = rank->task < 0 || (!rank->task && (rank->local || node > 0)) ||
			(node >= 0 && rank->local_size);

	rank->nested = may_nest && is_only_task;
	if (may_nest && node >= 0)
		rank->task = node;
	if (rank->nominal || (may_nest && node >= 0))
		rank->tasks = 0;
	if (rank->nested) {
		rank->number = (rank->task > 0 ? rank->task * rank->local_size : 0) + rank->local;
		rank->world_size = rank->tasks * rank->local_size;
		rank->nominal = false;
	}
	if (size_in(numbers, VARIABLE_WORLD_SIZE)) {
		rank->world_size = size_in(numbers, VARIABLE_WORLD_SIZE);
		rank->tasks = 0;
	}
}

struct rank launcher_rank(const struct launch_numbers *numbers, enum launch_variable launcher)
{
	int64_t number = launcher < NO_LAUNCHER ? numbers->of[launcher] : -1;
	enum launch_variable other = launcher_from(numbers, launcher + 1);
	bool nominal = launcher == VARIABLE_SLURM_PROCID && !number && is_outside_steps(numbers);
	struct rank rank = {.number = number,
			    .world_size = nominal ? 0 : launcher_size(numbers, launcher),
			    .task = number,
			    .tasks = launcher_size(numbers, launcher),
			    .local = numbers->of[VARIABLE_LOCAL_RANK],
			    .local_size = size_in(numbers, VARIABLE_LOCAL_WORLD_SIZE),
			    .other = -1,
			    .launcher = launcher,
			    .nominal = nominal};

	if (other < NO_LAUNCHER) {
		rank.other = numbers->of[other];
		rank.other_size = launcher_size(numbers, other);
	}
	if (rank.local >= 0 && launcher != VARIABLE_RANK)
		nest(&rank, numbers);
	return rank;
}

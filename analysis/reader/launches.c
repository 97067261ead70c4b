/*
 * Tells launches and runs apart.
 *
 * A task is one rank's processes. A launch has each rank in one task, so it grows from tasks, by the
 * strongest evidence first, until a rank would come twice. A run is a launch, or several that one command or
 * one id of the user's holds together.
 */
#include "analysis/reader/internal.h"

static bool is_named(const struct lineage *lineage)
{
	return lineage->job || lineage->allocation || lineage->given_id || lineage->record;
}

static bool started_alike(const struct trace *a, const struct trace *b)
{
	return a->lineage.record == b->lineage.record && have_same_ids(a, b);
}

static bool are_forks(const struct trace *a, const struct trace *b)
{
	return a->lineage.family && a->lineage.family == b->lineage.family && on_same_machine(a, b);
}

static bool are_in_one_file(const struct trace *a, const struct trace *b)
{
	return a->lineage.file && a->lineage.file == b->lineage.file;
}

static bool descends(const struct trace *earlier, const struct trace *later)
{
	bool is_exec = later->process.pid == earlier->process.pid &&
		       later->lineage.birth == earlier->lineage.birth && !earlier->process.clean_exit;

	return is_parent_of(earlier, later) ||
	       (is_exec && on_same_machine(earlier, later) && lived_nearly_together(earlier, later));
}

static bool in_same_task(const struct trace *a, const struct trace *b)
{
	if (a->process.rank != b->process.rank || !trace_has_rank(a) || !trace_has_rank(b) ||
	    !started_alike(a, b) || !on_same_machine(a, b))
		return false;
	return lived_together(a, b) || descends(a, b) ||
	       (is_named(&a->lineage) && a->lineage.task_birth &&
		a->lineage.task_birth == b->lineage.task_birth);
}

static bool ran_side_by_side(const struct trace *a, const struct trace *b)
{
	return trace_has_rank(a) && trace_has_rank(b) && started_alike(a, b) && lived_together(a, b);
}

/* Brief ranks of one job may well miss each other. */
static bool could_be_fellows(const struct trace *a, const struct trace *b)
{
	return trace_has_rank(a) && trace_has_rank(b) && a->process.world_size == b->process.world_size &&
	       (a->process.world_size ? lived_nearly_together(a, b) : lived_together(a, b));
}

static bool have_same_origin(const struct trace *a, const struct trace *b)
{
	return started_alike(a, b) && (is_named(&a->lineage) || lived_together(a, b) || are_forks(a, b) ||
				       descends(a, b) || could_be_fellows(a, b));
}

static bool could_share_launch(const struct lineage *a, const struct lineage *b)
{
	return a->given_id == b->given_id && a->requeues == b->requeues && a->repetition == b->repetition;
}

/* Under one launcher's name, commands that were recorded in turn stay apart, as do repeated runs. */
static bool belong_together(const struct trace *a, const struct trace *b)
{
	return a->lineage.record == b->lineage.record || (!a->lineage.repetition && lived_together(a, b)) ||
	       (a->lineage.record && b->lineage.record && trace_has_rank(a) && trace_has_rank(b) &&
		a->process.world_size == b->process.world_size);
}

static bool in_same_job(const struct trace *a, const struct trace *b)
{
	return a->lineage.job && a->lineage.job == b->lineage.job &&
	       could_share_launch(&a->lineage, &b->lineage) && belong_together(a, b);
}

/* Or else each has a `tracectl record` of its own, under a launcher that gives its job no name. */
static bool in_same_allocation(const struct trace *a, const struct trace *b)
{
	if (a->lineage.allocation != b->lineage.allocation || !could_share_launch(&a->lineage, &b->lineage))
		return false;
	if (a->lineage.allocation || a->lineage.given_id)
		return belong_together(a, b);
	return !a->lineage.job && !b->lineage.job && !a->lineage.record == !b->lineage.record &&
	       could_be_fellows(a, b);
}

/* A retry has the ids of the job that failed, and its first ranks may be just those that the job lacked. */
static bool met_in_job(const struct trace *a, const struct trace *b)
{
	return in_same_job(a, b) && lived_together(a, b);
}

static bool met_in_allocation(const struct trace *a, const struct trace *b)
{
	return trace_has_rank(a) && trace_has_rank(b) && in_same_allocation(a, b) && lived_together(a, b);
}

/* MPI gives each rank to one process, and all of them one size. Worlds that it spawns have other names. */
static bool in_different_worlds(const struct trace *a, const struct trace *b)
{
	const struct lineage *x = &a->lineage;
	const struct lineage *y = &b->lineage;

	return x->world_size && y->world_size && (is_in_world(a) || is_in_world(b)) &&
	       (x->world_size != y->world_size || x->world_rank == y->world_rank ||
		(x->job && y->job && x->job != y->job));
}

static bool could_share_world(const struct trace *a, const struct trace *b)
{
	return is_in_world(a) && is_in_world(b) && !in_different_worlds(a, b) &&
	       could_share_launch(&a->lineage, &b->lineage);
}

/* Hydra gives a job no name, but starts all of its ranks on a host from one process. */
static bool have_same_starter(const struct trace *a, const struct trace *b)
{
	return could_share_world(a, b) && a->lineage.task_parent > 1 &&
	       a->lineage.task_parent == b->lineage.task_parent && on_same_machine(a, b) &&
	       lived_together(a, b);
}

static bool met_in_world(const struct trace *a, const struct trace *b)
{
	return could_share_world(a, b) && have_same_ids(a, b) && lived_together(a, b);
}

static bool have_same_command(const struct trace *a, const struct trace *b)
{
	const char *const *x = a->process.command;
	const char *const *y = b->process.command;

	while (*x && *y && !strcmp(*x, *y))
		x++, y++;
	return !*x && !*y;
}

static bool met_in_same_program(const struct trace *a, const struct trace *b)
{
	return met_in_world(a, b) && have_same_command(a, b);
}

/* Two hosts' wall clocks may be too far apart to show that their ranks met. */
static bool complete_each_other(const struct trace *a, const struct trace *b)
{
	return could_share_world(a, b) && have_same_ids(a, b) && !on_same_clock(a, b) &&
	       (a->lineage.job || have_same_command(a, b));
}

static bool in_different_launches(const struct trace *a, const struct trace *b)
{
	const struct lineage *x = &a->lineage;
	const struct lineage *y = &b->lineage;

	if (in_different_worlds(a, b))
		return true;
	/* Each node counts only the restarts that its own workers caused. */
	if (x->restarts != y->restarts && x->restarts >= 0 && y->restarts >= 0 && on_same_machine(a, b))
		return true;
	if (trace_has_rank(a) && trace_has_rank(b))
		return a->process.rank == b->process.rank ||
		       (x->job != y->job && a->process.world_size != b->process.world_size);
	return !trace_has_rank(a) && !trace_has_rank(b) && x->job && y->job && x->job != y->job &&
	       !lived_together(a, b);
}

/* As a script does with `srun -n 1 ./work &`. */
static bool are_lone_steps(const struct trace *a, const struct trace *b)
{
	return a->lineage.allocation && a->lineage.allocation == b->lineage.allocation &&
	       !a->lineage.repetition && !a->process.rank && a->process.world_size < 2 && !b->process.rank &&
	       b->process.world_size < 2 && lived_together(a, b);
}

/* A restart is a run of its own, unless it is within one of the repeated runs that a comparison counts. */
static bool in_same_run(const struct trace *a, const struct trace *b)
{
	const struct lineage *x = &a->lineage;
	const struct lineage *y = &b->lineage;

	if (x->given_id != y->given_id || x->requeues != y->requeues ||
	    (x->attempt != y->attempt && !x->repetition))
		return false;
	return x->given_id || (x->record && x->record == y->record) ||
	       (are_forks(a, b) && started_alike(a, b)) ||
	       (x->repetition == y->repetition && are_lone_steps(a, b));
}

static void note_launch(struct sets *sets, size_t launch)
{
	int64_t attempt = 0;

	FOR_MEMBERS (i, sets, launch)
		if (sets->traces[i]->lineage.restarts > attempt)
			attempt = sets->traces[i]->lineage.restarts;
	FOR_MEMBERS (i, sets, launch) {
		sets->traces[i]->lineage.attempt = attempt;
		sets->traces[i]->process.launch = launch;
	}
}

/* Only the ranks' own processes count here, so no stray helper can take a rank's place. */
static void join_worlds(struct sets *sets)
{
	static relation *const evidence[] = {have_same_starter, met_in_same_program, met_in_world};
	bool has_world = false;

	for (size_t i = 0; i < sets->count; i++)
		has_world |= is_in_world(sets->traces[i]);
	if (!has_world)
		return;
	for (size_t i = 0; i < COUNT_OF(evidence); i++)
		sets_join(sets, evidence[i], in_different_worlds);
	sets_join_in_turn(sets, complete_each_other, in_different_worlds);
}

size_t runs_number(struct sets *sets)
{
	static relation *const evidence[] = {ran_side_by_side, have_same_origin,  met_in_job,
					     in_same_job,      met_in_allocation, in_same_allocation};
	size_t count = 0;

	sets_separate(sets);
	sets_join(sets, are_in_one_file, NULL);
	sets_join(sets, in_same_task, in_different_worlds);
	join_worlds(sets);
	for (size_t i = 0; i < COUNT_OF(evidence); i++)
		sets_join(sets, evidence[i], in_different_launches);
	for (size_t i = 0; i < sets->count; i++)
		if (sets->members[i].set == i)
			note_launch(sets, i);
	sets_join(sets, in_same_run, NULL);
	for (size_t i = 0; i < sets->count; i++) {
		size_t oldest = sets->members[i].set;

		sets->traces[i]->process.run = oldest == i ? count++ : sets->traces[oldest]->process.run;
	}
	return count;
}

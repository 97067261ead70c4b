/*
 * Cuts each rank's time into rounds and phases. Only durations are used, so no clock need be shared.
 *
 * It takes two walks over the ranges of the threads that speak for the ranks. The survey finds the phases,
 * and among them the step, whose end ends a round. The second walk files each range's self time under its
 * rank, round and phase.
 */
#include "analysis/model/nesting.h"
#include "analysis/model/pass.h"
#include "analysis/questions/ranks/job.h"
#include "analysis/util/message.h"

#include <math.h>
#include <string.h>

enum {
	COLUMNS_MAX = 64,
	CELLS_MAX = 8 << 20
};

/* The phases that every job has, in the order in which they are made. */
enum {
	PHASE_OTHER_WORK,
	PHASE_OTHER_WAITS,
	PHASE_BETWEEN
};

struct walk {
	const struct job *job;
	bool is_filing;     /* under the job's phases */
	struct rows phases; /* else, those of its own survey */
	bool in_order;
	const struct job_rank *rank;
	uint64_t steps;
	bool has_ended; /* an outermost range, at: */
	int64_t end_ns;
};

static struct job_phase *phase_at(const struct walk *walk, size_t place)
{
	return (walk->is_filing ? &walk->job->phases : &walk->phases)->all.values[place];
}

static struct job_phase *phase_named(struct walk *walk, const char *name)
{
	struct row_key key = {.name = name};
	struct job_phase *phase =
		walk->is_filing ? rows_find(&walk->job->phases, key) : rows_get(&walk->phases, key);

	if (phase && !phase->order) {
		phase->waits = phase->collective = job_is_collective(walk->job, name);
		phase->order = walk->phases.all.count;
	}
	return phase ?: phase_at(walk, PHASE_OTHER_WORK);
}

static struct job_phase *phase_of(struct walk *walk, const struct libtrace_event *range)
{
	return range->label->memo ?: (range->label->memo = phase_named(walk, range->label->name));
}

static bool is_collective(const struct libtrace_event *range, void *walk)
{
	return phase_of(walk, range)->collective;
}

static void close_rank(struct walk *walk)
{
	for (size_t i = 0; i < walk->phases.all.count; i++) {
		struct job_phase *phase = walk->phases.all.values[i];

		if (phase->this_rank.count &&
		    (!phase->rank_count++ || phase->this_rank.count < phase->fewest))
			phase->fewest = phase->this_rank.count;
		phase->most_self_ns = fmax(phase->most_self_ns, phase->this_rank.self_ns);
		memset(&phase->this_rank, 0, sizeof(phase->this_rank));
	}
}

static void take_time(struct walk *walk, struct job_phase *phase, double self_ns)
{
	const struct job *job = walk->job;

	if (!walk->is_filing)
		phase->this_rank.self_ns += self_ns;
	else if (walk->steps < job->steps)
		job_round(job, walk->rank->place, walk->steps / job->steps_per_round)[phase->column] +=
			self_ns;
}

static void take_instance(struct walk *walk, struct job_phase *phase, double dur_ns)
{
	walk->steps += phase == walk->job->step;
	if (walk->is_filing)
		return;
	phase->this_rank.count++;
	phase->total_ns += dur_ns;
}

static int check_size(const struct walk *walk)
{
	return walk->phases.overflowed && !walk->in_order ? PASS_TOO_MANY_ROWS : 0;
}

static int visit_range(const struct libtrace_event *range, void *share)
{
	struct walk *walk = share;
	const struct job_rank *rank = job_rank_of(walk->job, range->process);
	const struct libtrace_event *outermost;
	const struct libtrace_event *counted_as;

	if (!rank || !rank->standing || rank->process != range->process || rank->thread != range->thread ||
	    range->flags & (LIBTRACE_ASYNC | LIBTRACE_OPEN))
		return 0;
	if (rank != walk->rank) {
		close_rank(walk);
		walk->rank = rank;
		walk->has_ended = false;
	}
	outermost = range_outermost(range, NULL, NULL) ?: range;
	/* All that happens within a collective belongs to it. */
	counted_as = range_outermost(range, is_collective, walk) ?: range;
	if (walk->has_ended && outermost->ts_ns > walk->end_ns)
		take_time(walk, phase_at(walk, PHASE_BETWEEN),
			  (double)outermost->ts_ns - (double)walk->end_ns);
	walk->has_ended =
		!range->parent && !__builtin_add_overflow(range->ts_ns, range->dur_ns, &walk->end_ns);
	take_time(walk, phase_of(walk, counted_as), (double)range->self_ns);
	if (counted_as == range)
		take_instance(walk, phase_of(walk, range), (double)range->dur_ns);
	return check_size(walk);
}

static void begin_walk(void *share, const struct pass *pass)
{
	struct walk *walk = share;
	struct job_phase *other_work;

	walk->job = pass->context;
	walk->is_filing = walk->job->step;
	walk->in_order = pass->order == PASS_IN_ORDER;
	if (walk->is_filing)
		return;
	walk->phases = ROWS_OF(struct job_phase, NAMES_MAX);
	other_work = phase_named(walk, OTHER_NAMES);
	other_work->waits = other_work->collective = false;
	phase_named(walk, "(other collectives)")->waits = true;
	phase_named(walk, "(between ranges)")->order = SIZE_MAX;
}

/* A share has one rank at most. */
static int merge_walk(void *whole, void *share)
{
	const struct walk *from = share;

	for (size_t i = 0; from->rank && i < from->phases.all.count; i++) {
		const struct job_phase *part = from->phases.all.values[i];
		struct job_phase *phase = phase_named(whole, part->row.name);

		phase->this_rank = part->this_rank;
		phase->total_ns += part->total_ns;
	}
	close_rank(whole);
	return check_size(whole);
}

static void release_walk(void *share)
{
	dictionary_free(&((struct walk *)share)->phases.all);
}

static int walk_ranks(struct walk *walk, const struct job *job, struct libtrace_reader *reader)
{
	const struct pass pass = {.types = LIBTRACE_RANGE,
				  .order = PASS_BY_PROCESS,
				  .context = job,
				  .visit = visit_range,
				  .share = {sizeof(*walk), begin_walk, merge_walk, release_walk}};

	return pass_gather(reader, pass, walk);
}

/* Best is a collective, since the ranks meet there; else the range that covers most. */
static int fitness_as_step(const struct job_phase *phase)
{
	return phase->fewest < JOB_ROUNDS_MIN ? 0 : 1 + phase->collective;
}

static int choose_step(struct job *job)
{
	for (size_t i = 0; i < job->phases.all.count; i++) {
		const struct job_phase *phase = job->phases.all.values[i];
		int lead = job->step ? fitness_as_step(phase) - fitness_as_step(job->step) : 1;

		if (!phase->rank_count || phase->rank_count < job->compared_count ||
		    (job->asked.step_name && strcmp(job->asked.step_name, phase->row.name) != 0))
			continue;
		if (lead > 0 || (!lead && phase->total_ns > job->step->total_ns))
			job->step = phase;
	}
	if (job->asked.step_name && !job->step)
		return fail("--step: not every rank has finished a range named '%s'", job->asked.step_name);
	return 0;
}

static int check_wait_glob(const struct job *job)
{
	for (size_t i = 0; i < job->phases.all.count; i++)
		if (((const struct job_phase *)job->phases.all.values[i])->collective)
			return 0;
	return job->asked.wait_glob ? fail("--wait: no finished range matches '%s'", job->asked.wait_glob)
				    : 0;
}

static int compare_self_times(const void *left, const void *right)
{
	const struct job_phase *a = *(struct job_phase *const *)left;
	const struct job_phase *b = *(struct job_phase *const *)right;

	return ORDER(b->most_self_ns, a->most_self_ns) ?: row_key_order(&a->row, &b->row);
}

/* The lesser phases share two columns, one for work and one for waiting. */
static void choose_columns(struct job *job)
{
	size_t count = job->phases.all.count;

	job->columns = allocate(count, sizeof(struct job_phase *));
	memcpy(job->columns, job->phases.all.values, count * sizeof(struct job_phase *));
	SORT(job->columns + PHASE_BETWEEN, count - PHASE_BETWEEN, compare_self_times);
	job->column_count = count < COLUMNS_MAX ? count : COLUMNS_MAX;
	for (size_t i = 0; i < count; i++) {
		struct job_phase *phase = job->columns[i];

		phase->column = i < COLUMNS_MAX ? i : phase->waits ? PHASE_OTHER_WAITS : PHASE_OTHER_WORK;
	}
}

static void make_rounds(struct job *job)
{
	size_t per_round = job->compared_count * job->column_count;
	size_t most = (size_t)fmax((double)CELLS_MAX / (double)per_round, JOB_ROUNDS_MIN);

	job->steps = job->step->fewest;
	job->steps_per_round = (job->steps + most - 1) / most;
	job->rounds = (job->steps + job->steps_per_round - 1) / job->steps_per_round;
	job->self_ns = allocate(job->rounds * per_round, sizeof(double));
}

int job_measure(struct job *job, struct libtrace_reader *reader)
{
	struct walk walk;
	int result = walk_ranks(&walk, job, reader);

	close_rank(&walk);
	job->phases = walk.phases;
	result = result ?: check_wait_glob(job) ?: choose_step(job);
	if (result || !job->step)
		return result;
	choose_columns(job);
	make_rounds(job);
	return walk_ranks(&walk, job, reader);
}

/* Cuts each rank's time into rounds and phases. Only durations are used, so no clock need be shared. */
#include "analysis/model/summary.h"
#include "analysis/questions/ranks/job.h"
#include "analysis/util/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BETWEEN_RANGES "(between ranges)"

enum {
	COLUMNS_MAX = 64,
	CELLS_MAX = 8 << 20
};

struct walk {
	struct job *job;
	struct job_phase *between;
	const struct job_rank *rank;
	size_t row; /* the rank's place among the compared */
	uint64_t steps;
	bool has_ended; /* an outermost range, at: */
	int64_t end_ns;
	void (*take)(struct walk *walk, struct job_phase *phase, double self_ns);
	void (*count)(struct walk *walk, struct job_phase *phase, double dur_ns);
};

static struct job_phase *phase_named(struct job *job, const char *name)
{
	struct job_phase *phase = dictionary_find(&job->phases, name, strlen(name));

	if (phase)
		return phase;
	if (job->phases.count >= SUMMARY_NAMES_MAX)
		return dictionary_find(&job->phases, OTHER_NAMES, strlen(OTHER_NAMES));
	phase = dictionary_get(&job->phases, name, strlen(name));
	phase->name = dictionary_key(&job->phases, phase, NULL);
	phase->waits = phase->collective = job_is_collective(job, name);
	phase->order = job->phases.count;
	return phase;
}

static struct job_phase *phase_of(struct job *job, const struct libtrace_event *range)
{
	if (!range->label->memo)
		range->label->memo = phase_named(job, range->label->name);
	return range->label->memo;
}

static void close_rank(struct job *job)
{
	for (size_t i = 0; i < job->phases.count; i++) {
		struct job_phase *phase = job->phases.values[i];

		if (phase->this_rank.count &&
		    (!phase->rank_count++ || phase->this_rank.count < phase->fewest))
			phase->fewest = phase->this_rank.count;
		phase->most_self_ns = fmax(phase->most_self_ns, phase->this_rank.self_ns);
		memset(&phase->this_rank, 0, sizeof(phase->this_rank));
	}
}

static void begin_rank(struct walk *walk, const struct job_rank *rank)
{
	close_rank(walk->job);
	walk->rank = rank;
	walk->steps = 0;
	walk->has_ended = false;
	for (walk->row = 0; walk->job->compared[walk->row] != rank;)
		walk->row++;
}

static int visit_range(const struct libtrace_event *range, void *context)
{
	struct walk *walk = context;
	const struct job_rank *rank = job_rank_of(walk->job, range->process);
	const struct libtrace_event *outermost = range;
	const struct libtrace_event *owner = range;

	if (!rank || !rank->standing || rank->process != range->process || rank->thread != range->thread ||
	    range->flags & (LIBTRACE_ASYNC | LIBTRACE_OPEN))
		return 0;
	if (rank != walk->rank)
		begin_rank(walk, rank);
	/* All that happens within a collective belongs to it. */
	while (outermost->parent) {
		outermost = outermost->parent;
		if (phase_of(walk->job, outermost)->collective)
			owner = outermost;
	}
	if (walk->has_ended && outermost->ts_ns > walk->end_ns)
		walk->take(walk, walk->between, (double)outermost->ts_ns - (double)walk->end_ns);
	walk->has_ended =
		!range->parent && !__builtin_add_overflow(range->ts_ns, range->dur_ns, &walk->end_ns);
	walk->take(walk, phase_of(walk->job, owner), (double)range->self_ns);
	if (owner == range)
		walk->count(walk, phase_of(walk->job, range), (double)range->dur_ns);
	return 0;
}

static void survey_time(struct walk *walk, struct job_phase *phase, double self_ns)
{
	(void)walk;
	phase->this_rank.self_ns += self_ns;
}

static void survey_instance(struct walk *walk, struct job_phase *phase, double dur_ns)
{
	(void)walk;
	phase->this_rank.count++;
	phase->total_ns += dur_ns;
}

static void file_time(struct walk *walk, struct job_phase *phase, double self_ns)
{
	const struct job *job = walk->job;

	if (walk->steps < job->steps)
		job_round(job, walk->row, walk->steps / job->steps_per_round)[phase->column] += self_ns;
}

static void file_instance(struct walk *walk, struct job_phase *phase, double dur_ns)
{
	(void)dur_ns;
	walk->steps += phase == walk->job->step;
}

/* Best is a collective, since the ranks meet there; else the range that covers most. */
static int fitness_as_step(const struct job_phase *phase)
{
	return phase->fewest < JOB_ROUNDS_MIN ? 0 : 1 + phase->collective;
}

static void choose_step(struct job *job)
{
	for (size_t i = 0; i < job->phases.count; i++) {
		const struct job_phase *phase = job->phases.values[i];
		int lead = job->step ? fitness_as_step(phase) - fitness_as_step(job->step) : 1;

		if (!phase->rank_count || phase->rank_count < job->compared_count ||
		    (job->step_name && strcmp(job->step_name, phase->name) != 0))
			continue;
		if (lead > 0 || (!lead && phase->total_ns > job->step->total_ns))
			job->step = phase;
	}
	if (job->step_name && !job->step)
		fail("--step: not every rank has finished a range named '%s'", job->step_name);
}

static void check_wait_glob(const struct job *job)
{
	for (size_t i = 0; i < job->phases.count; i++)
		if (((const struct job_phase *)job->phases.values[i])->collective)
			return;
	if (job->wait_glob)
		fail("--wait: no finished range matches '%s'", job->wait_glob);
}

static int compare_self_times(const void *left, const void *right)
{
	const struct job_phase *a = *(struct job_phase *const *)left;
	const struct job_phase *b = *(struct job_phase *const *)right;

	return (a->most_self_ns < b->most_self_ns) - (a->most_self_ns > b->most_self_ns)
		       ?: strcmp(a->name, b->name);
}

/* The lesser phases share two columns, one for work and one for waiting. */
static void choose_columns(struct job *job, struct job_phase *other_work, struct job_phase *other_waits)
{
	size_t count = job->phases.count;

	job->columns = allocate(count, sizeof(struct job_phase *));
	memcpy(job->columns, job->phases.values, count * sizeof(struct job_phase *));
	/* Those two were named first. */
	qsort(job->columns + 2, count - 2, sizeof(struct job_phase *), compare_self_times);
	job->column_count = count < COLUMNS_MAX ? count : COLUMNS_MAX;
	for (size_t i = 0; i < count; i++) {
		struct job_phase *phase = job->columns[i];

		phase->column = i < COLUMNS_MAX ? i : (phase->waits ? other_waits : other_work)->column;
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

void job_measure(struct job *job, struct libtrace_reader *reader)
{
	struct job_phase *other_work;
	struct job_phase *other_waits;
	struct job_phase *between;

	job->phases.value_size = sizeof(struct job_phase);
	other_work = phase_named(job, OTHER_NAMES);
	other_work->waits = other_work->collective = false;
	other_waits = phase_named(job, "(other collectives)");
	other_waits->waits = true;
	between = phase_named(job, BETWEEN_RANGES);
	between->order = SIZE_MAX;
	job_read(reader, visit_range,
		 &(struct walk){
			 .job = job, .between = between, .take = survey_time, .count = survey_instance});
	close_rank(job);
	check_wait_glob(job);
	choose_step(job);
	if (!job->step)
		return;
	choose_columns(job, other_work, other_waits);
	make_rounds(job);
	job_read(reader, visit_range,
		 &(struct walk){.job = job, .between = between, .take = file_time, .count = file_instance});
}

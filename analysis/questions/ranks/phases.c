/* The first walk over the ranks: it finds the phases, and among them the step, whose end ends a round. */
#include "analysis/model/pass.h"
#include "analysis/questions/ranks/walk.h"
#include "analysis/util/message.h"

#include <math.h>
#include <string.h>

enum {
	FITNESS_IN_STEP = 3
};

struct survey {
	struct walk walk;
	struct rows phases;
	bool in_order;
};

/* Any two APIs may name the same phase. */
static struct row_key key_of(enum range_kind kind, const char *domain, const char *name)
{
	return (struct row_key){.name = name, .scope = kind, .domain = domain};
}

const struct job_phase *job_phase_of(const struct job *job, const struct job_range *range)
{
	const struct job_phase *phase =
		rows_find(&job->phases, key_of(range->kind, range->domain, range->name));

	return phase && phase->rank_count ? phase : NULL;
}

static struct job_phase *phase_named(struct survey *survey, struct row_key key)
{
	struct job_phase *phase = rows_find(&survey->phases, key);
	bool waits;

	if (phase)
		return phase;
	waits = job_is_collective(survey->walk.job, (enum range_kind)key.scope, key.domain ?: "", key.name);
	/* A flood of other names must leave room for the collectives. */
	survey->phases.limit = waits ? 2 * NAMES_MAX : NAMES_MAX;
	phase = rows_get(&survey->phases, key);
	if (!phase)
		return survey->phases.all.values[waits ? PHASE_OTHER_WAITS : PHASE_OTHER_WORK];
	phase->role = waits ? ROLE_NAMED_WAIT : ROLE_WORK;
	phase->order = survey->phases.all.count;
	return phase;
}

static struct job_phase *phase_of_label(struct walk *walk, const struct libtrace_label *label)
{
	return phase_named((struct survey *)walk,
			   key_of(range_kind_of(label), label_domain(label), label->name));
}

static void close_rank(struct walk *walk)
{
	struct survey *survey = (struct survey *)walk;

	for (size_t i = 0; i < survey->phases.all.count; i++) {
		struct job_phase *phase = survey->phases.all.values[i];

		if (phase->this_rank.count &&
		    (!phase->rank_count++ || phase->this_rank.count < phase->fewest))
			phase->fewest = phase->this_rank.count;
		if (phase->this_rank.count > phase->most)
			phase->most = phase->this_rank.count;
		phase->most_self_ns = fmax(phase->most_self_ns, phase->this_rank.self_ns);
		memset(&phase->this_rank, 0, sizeof(phase->this_rank));
	}
}

static void spend(struct walk *walk, struct job_phase *phase, double ns)
{
	phase->this_rank.self_ns += ns;
	if (ns > walk->rank->quiet_ns)
		walk->rank->quiet_ns = ns;
}

static void finish(struct walk *walk, struct job_phase *phase, double dur_ns)
{
	phase->this_rank.count++;
	phase->total_ns += dur_ns;
	if (phase->role == ROLE_NAMED_WAIT && dur_ns > walk->rank->quiet_ns)
		walk->rank->quiet_ns = dur_ns;
}

static int check_size(const struct survey *survey)
{
	return survey->phases.overflowed && !survey->in_order ? PASS_TOO_MANY_ROWS : 0;
}

static int visit_range(const struct libtrace_event *range, void *share)
{
	walk_range(share, range);
	return check_size(share);
}

static void begin_survey(void *share, const struct pass *pass)
{
	static const struct walk_hooks hooks = {phase_of_label, close_rank, spend, finish, NULL};
	struct survey *survey = share;

	survey->walk = (struct walk){.job = pass->context, .hooks = &hooks};
	survey->in_order = pass->order == PASS_IN_ORDER;
	survey->phases = ROWS_OF(struct job_phase, NAMES_MAX);
	phase_named(survey, key_of(RANGE_ANNOTATED, "", OTHER_NAMES))->role = ROLE_WORK;
	phase_named(survey, key_of(RANGE_ANNOTATED, "", "(other collectives)"))->role = ROLE_NAMED_WAIT;
	survey->walk.between = phase_named(survey, key_of(RANGE_ANNOTATED, "", "(between ranges)"));
	survey->walk.between->role = ROLE_WORK;
	survey->walk.between->order = SIZE_MAX;
}

/* A share has one rank at most. */
static int merge_survey(void *whole, void *share)
{
	const struct survey *from = share;

	for (size_t i = 0; from->walk.rank && i < from->phases.all.count; i++) {
		const struct job_phase *part = from->phases.all.values[i];
		struct job_phase *phase = phase_named(whole, part->row);

		phase->this_rank = part->this_rank;
		phase->total_ns += part->total_ns;
	}
	close_rank(whole);
	return check_size(whole);
}

static void release_survey(void *share)
{
	struct survey *survey = share;

	dictionary_free(&survey->phases.all);
	walk_free(&survey->walk);
}

/*
 * Best is a range that the ranks finish about equally often, unlike a poll. Next best is a collective, since
 * the ranks meet there, unless it only launches a flight.
 */
static int fitness_as_step(const struct job *job, const struct job_phase *phase)
{
	bool in_step = job->may_lack_steps || phase->most - phase->fewest <= 1 + phase->fewest / 10;

	return phase->fewest < JOB_ROUNDS_MIN
		       ? 0
		       : (in_step ? FITNESS_IN_STEP : 1) +
				 (phase->role == ROLE_NAMED_WAIT && !job->compared[0]->flight_count);
}

bool job_lacks_steps(const struct job *job)
{
	return !job->asked.step_name && (!job->step || fitness_as_step(job, job->step) < FITNESS_IN_STEP);
}

static int choose_step(struct job *job)
{
	const char *name = job->asked.step_name;

	for (size_t i = PHASE_FIRST_NAMED; i < job->phases.all.count; i++) {
		const struct job_phase *phase = job->phases.all.values[i];
		int lead = job->step ? fitness_as_step(job, phase) - fitness_as_step(job, job->step) : 1;

		if (!phase->rank_count || phase->rank_count < job->compared_count ||
		    (name ? !name_is(name, phase->row.domain, phase->row.name)
			  : phase_kind(phase) != RANGE_ANNOTATED))
			continue;
		if (lead > 0 || (!lead && phase->total_ns > job->step->total_ns))
			job->step = phase;
	}
	return name && !job->step ? fail("--step: not every rank has finished a range named '%s'", name) : 0;
}

/* A job may hang in its first collective, and one wait may lie inside another. */
static int find_match(const struct libtrace_event *range, void *glob)
{
	bool is_new = !range->label->memo;

	range->label->memo = glob;
	return is_new && !(range->flags & LIBTRACE_ASYNC) &&
	       name_fits(glob, label_domain(range->label), range->label->name);
}

static int check_wait_glob(const struct job *job, struct libtrace_reader *reader, const char *glob)
{
	int found = 0;

	for (size_t i = PHASE_FIRST_NAMED; i < job->phases.all.count && !found; i++) {
		const struct job_phase *phase = job->phases.all.values[i];

		found = name_fits(glob, phase->row.domain, phase->row.name);
	}
	found = found ?: pass_in_order(reader, LIBTRACE_RANGE, find_match, (void *)glob);
	return found < 0 ? -1 : found ? 0 : fail("--wait: no pushed range matches '%s'", glob);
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
	job->column_count = count < JOB_COLUMNS_MAX ? count : JOB_COLUMNS_MAX;
	for (size_t i = 0; i < count; i++) {
		struct job_phase *phase = job->columns[i];

		phase->column = i < JOB_COLUMNS_MAX        ? i
				: phase->role == ROLE_WORK ? PHASE_OTHER_WORK
							   : PHASE_OTHER_WAITS;
	}
}

int job_survey(struct job *job, struct libtrace_reader *reader)
{
	const struct pass pass = {
		.types = LIBTRACE_RANGE,
		.order = PASS_BY_PROCESS,
		.context = job,
		.visit = visit_range,
		.share = {sizeof(struct survey), begin_survey, merge_survey, release_survey}};
	struct survey survey;
	int result = pass_gather(reader, pass, &survey);

	close_rank(&survey.walk);
	walk_free(&survey.walk);
	job->phases = survey.phases;
	for (size_t i = 0; i < job->asked.wait_glob_count && !result; i++)
		result = check_wait_glob(job, reader, job->asked.wait_globs[i]);
	choose_columns(job);
	return result ?: choose_step(job);
}

/*
 * The second walk over the ranks: it files each step's time under its rank, round and phase.
 *
 * The Nth step of one rank goes with the Nth of another, so no clock need be shared. Where steps may be
 * missing, that need not hold: a further walk matches them by time, and the better fit is kept.
 */
#include "analysis/model/pass.h"
#include "analysis/questions/ranks/walk.h"

#include <math.h>
#include <string.h>

enum {
	CELLS_MAX = 8 << 20
};

/* Fits that differ by less are equally good. */
static const double SLIGHT_MISFIT = 0.01;

/* What all the ranks' walks share. Each writes only to the slots of its own rank. */
struct filing {
	const struct job *job;
	struct job_rounds rounds;
	bool by_time;
	double misfit; /* the mean of the rounds */
	/* The slots of the first rank, on the axis that processes share: each lasts until the next edge. */
	int64_t *edges_ns;
};

struct filer {
	struct walk walk;
	const struct filing *filing;
	uint64_t steps;
	size_t slot; /* of the latest step */
	int64_t began_ns;
	bool spoiled; /* part of this step is missing */
	double spent_ns[JOB_COLUMNS_MAX];
};

static int64_t aligned(const struct filer *filer, int64_t ns)
{
	return ns + filer->walk.rank->process->timeline_offset_ns;
}

static bool sets_edges(const struct filer *filer)
{
	return !filer->filing->by_time && !filer->walk.rank->place;
}

static void begin_rank(struct walk *walk)
{
	struct filer *filer = (struct filer *)walk;

	filer->began_ns = walk->now_ns;
	/* Its first operators build the model, so the first round would hold all of the start-up. */
	filer->spoiled = walk->rank->runs_torch;
	if (sets_edges(filer))
		filer->filing->edges_ns[0] = aligned(filer, walk->now_ns);
	/* Starting up is slow, and says nothing of how long a step may take. */
	if (walk->job->step->fewest >= JOB_ROUNDS_MIN)
		walk->rank->quiet_ns = 0;
}

static void note_quiet(const struct filer *filer, double ns)
{
	if (filer->steps && ns > filer->walk.rank->quiet_ns)
		filer->walk.rank->quiet_ns = ns;
}

static void spend(struct walk *walk, struct job_phase *phase, double ns)
{
	struct filer *filer = (struct filer *)walk;

	filer->spent_ns[phase->column] += ns;
	note_quiet(filer, ns);
}

/* By its middle, so that clocks may differ by half a round. SIZE_MAX if it lies before all slots. */
static size_t slot_by_time(struct filer *filer)
{
	const struct filing *filing = filer->filing;
	int64_t middle_ns = aligned(filer, filer->began_ns + (filer->walk.now_ns - filer->began_ns) / 2);

	while (filer->slot < filing->rounds.slot_count && filing->edges_ns[filer->slot + 1] < middle_ns)
		filer->slot++;
	return middle_ns < filing->edges_ns[0] ? SIZE_MAX : filer->slot;
}

/* A gap that could be anywhere spoils no step by itself, but shows in the fit. */
static bool lacks_events(const struct filer *filer)
{
	const struct walk *walk = &filer->walk;
	const struct gap *gap = walk->job->loss ? gaps_within(&walk->job->gaps, walk->rank->process,
							      filer->began_ns, walk->now_ns)
						: NULL;

	return filer->spoiled || (gap && (gap->from_ns != INT64_MIN || gap->to_ns != INT64_MAX));
}

static void end_step(struct filer *filer)
{
	const struct job *job = filer->walk.job;
	const struct job_rounds *rounds = &filer->filing->rounds;
	size_t slot = filer->filing->by_time ? slot_by_time(filer) : filer->steps / job->steps_per_round;

	if (slot < rounds->slot_count && sets_edges(filer))
		filer->filing->edges_ns[slot + 1] = aligned(filer, filer->walk.now_ns);
	if (slot < rounds->slot_count && !lacks_events(filer)) {
		size_t cell = filer->walk.rank->place * rounds->slot_count + slot;

		rounds->steps[cell]++;
		for (size_t i = 0; i < job->column_count; i++)
			rounds->self_ns[cell * job->column_count + i] += filer->spent_ns[i];
	}
	memset(filer->spent_ns, 0, job->column_count * sizeof(double));
	filer->steps++;
	filer->began_ns = filer->walk.now_ns;
	filer->spoiled = false;
}

static void finish(struct walk *walk, struct job_phase *phase, double dur_ns)
{
	struct filer *filer = (struct filer *)walk;

	if (phase->role == ROLE_NAMED_WAIT)
		note_quiet(filer, dur_ns);
	if (phase != walk->job->step)
		return;
	walk->rank->stepped_ns = walk->now_ns;
	end_step(filer);
}

static void interrupt(struct walk *walk, const struct job_phase *begun, bool cut)
{
	struct filer *filer = (struct filer *)walk;

	/* A step that never ends still counts, or the rank's later ones would be out of line. */
	if (begun == walk->job->step) {
		filer->spoiled = true;
		end_step(filer);
		filer->spoiled = true;
	}
	/* What encloses the start of a window is cut, though the steps inside it are whole. */
	filer->spoiled |= cut && walk->now_ns > filer->began_ns && (filer->steps || !begun);
}

static int visit_range(const struct libtrace_event *range, void *share)
{
	walk_range(share, range);
	return 0;
}

static void begin_filer(void *share, const struct pass *pass)
{
	static const struct walk_hooks hooks = {walk_known_phase, begin_rank, spend, finish, interrupt};
	const struct filing *filing = pass->context;
	struct filer *filer = share;

	filer->filing = filing;
	filer->walk = (struct walk){.job = filing->job,
				    .hooks = &hooks,
				    .between = filing->job->phases.all.values[PHASE_BETWEEN]};
}

/* A step beside missing ones may span them, so by time the slots on either side must agree too. */
static bool is_like_first_rank(const struct filing *filing, size_t rank, size_t slot)
{
	const struct job_rounds *rounds = &filing->rounds;
	size_t first = slot - (filing->by_time && slot);
	size_t last = slot + (filing->by_time && slot + 1 < rounds->slot_count);

	return !memcmp(rounds->steps + rank * rounds->slot_count + first, rounds->steps + first,
		       (last + 1 - first) * sizeof(*rounds->steps));
}

/* How much longer the slot is on one rank than on another, as a fraction; negative if it is no round. */
static double misfit_of(const struct filing *filing, size_t slot)
{
	const struct job *job = filing->job;
	const struct job_rounds *rounds = &filing->rounds;
	double shortest_ns = INFINITY;
	double longest_ns = 0;

	for (size_t rank = 0; rank < job->compared_count; rank++) {
		size_t cell = rank * rounds->slot_count + slot;
		double ns = 0;

		if (!rounds->steps[cell] || !is_like_first_rank(filing, rank, slot))
			return -1;
		for (size_t i = 0; i < job->column_count; i++)
			ns += rounds->self_ns[cell * job->column_count + i];
		shortest_ns = fmin(shortest_ns, ns);
		longest_ns = fmax(longest_ns, ns);
	}
	return 1 - shortest_ns / fmax(1, longest_ns);
}

static int file_steps(struct filing *filing, struct libtrace_reader *reader, size_t slot_count)
{
	const struct pass pass = {
		.types = LIBTRACE_RANGE,
		.order = PASS_BY_PROCESS,
		.context = filing,
		.visit = visit_range,
		.share = {sizeof(struct filer), begin_filer, walk_merge_nothing, walk_release}};
	struct job_rounds *rounds = &filing->rounds;
	size_t cells = filing->job->compared_count * slot_count;
	double sum = 0;

	*rounds = (struct job_rounds){slot_count,
				      allocate(cells * filing->job->column_count, sizeof(double)),
				      allocate(cells, sizeof(uint32_t)),
				      allocate(slot_count, sizeof(size_t)),
				      0,
				      NULL};
	if (pass_read(reader, &pass, filing))
		return -1;
	for (size_t slot = 0; slot < slot_count; slot++) {
		double misfit = misfit_of(filing, slot);

		if (misfit >= 0) {
			rounds->slots[rounds->count++] = slot;
			sum += misfit;
		}
	}
	filing->misfit = sum / fmax(1, (double)rounds->count);
	return 0;
}

/* There is room for all steps of the first rank, since any of them may be those that the others have. */
static size_t count_slots(struct job *job)
{
	size_t per_slot = job->compared_count * job->column_count;
	size_t most = (size_t)fmax((double)CELLS_MAX / (double)per_slot, JOB_ROUNDS_MIN);
	uint64_t steps = job->step->most + job->compared[0]->unfinished.count;

	job->steps_per_round = (steps + most - 1) / most;
	return (steps + job->steps_per_round - 1) / job->steps_per_round;
}

/* Ranks that differ in their steps, or in their leaks, may be out of line though nothing is known to be
 * missing. */
static bool may_be_out_of_line(const struct filing *by_order)
{
	const struct job *job = by_order->job;
	bool differ = job->step->most > job->step->fewest;

	for (size_t i = 0; i < job->compared_count; i++)
		differ |= job->compared[i]->open_count != job->compared[0]->open_count;
	return job->may_lack_steps || (differ && by_order->misfit > SLIGHT_MISFIT);
}

/* Whichever is less to be expected must fit twice as well. */
static bool is_better_by_time(const struct filing *by_time, const struct filing *by_order)
{
	if (by_time->rounds.count < JOB_ROUNDS_MIN || by_order->rounds.count < JOB_ROUNDS_MIN)
		return by_time->rounds.count >= JOB_ROUNDS_MIN;
	return by_time->job->may_lack_steps ? by_time->misfit <= 2 * by_order->misfit + SLIGHT_MISFIT
					    : 2 * by_time->misfit < by_order->misfit;
}

int job_measure(struct job *job, struct libtrace_reader *reader)
{
	size_t slot_count = job->step ? count_slots(job) : 0;
	int64_t *edges_ns = job->rounds.edges_ns = allocate(slot_count + 1, sizeof(int64_t));
	struct filing by_order = {.job = job, .edges_ns = edges_ns};
	struct filing by_time = {.job = job, .edges_ns = edges_ns, .by_time = true};
	bool takes_time;
	int result;

	if (!job->step)
		return 0;
	result = file_steps(&by_order, reader, slot_count);
	if (!result && may_be_out_of_line(&by_order))
		result = file_steps(&by_time, reader, slot_count);
	takes_time = is_better_by_time(&by_time, &by_order);
	job->rounds = takes_time ? by_time.rounds : by_order.rounds;
	job->rounds.edges_ns = edges_ns;
	job_rounds_free(takes_time ? &by_order.rounds : &by_time.rounds);
	return result;
}

void job_rounds_free(struct job_rounds *rounds)
{
	free(rounds->self_ns);
	free(rounds->steps);
	free(rounds->slots);
	free(rounds->edges_ns);
}

#include "analysis/questions/ranks/walk.h"

static void move_on(struct walk *walk, struct job_phase *phase, int64_t until_ns)
{
	int64_t from_ns = walk->now_ns;

	if (until_ns <= from_ns)
		return;
	walk->now_ns = until_ns;
	if (from_ns)
		walk->hooks->spend(walk, walk->opening ?: phase, (double)(until_ns - from_ns));
	else
		walk->hooks->begin_rank(walk);
	walk->opening = NULL;
}

/* Until where the walk may go before it comes to a flight. */
static int64_t next_flight_ns(struct walk *walk)
{
	const struct job_rank *rank = walk->rank;

	while (walk->flight < rank->flight_count && rank->flights[walk->flight].until_ns <= walk->now_ns)
		walk->flight++;
	return walk->now_ns && walk->flight < rank->flight_count ? rank->flights[walk->flight].from_ns
								 : INT64_MAX;
}

static void advance(struct walk *walk, struct job_phase *phase, int64_t until_ns)
{
	const struct libtrace_label label = {.name = FLIGHT_NAMES, .category = "torch", .source = ""};

	while (walk->now_ns < until_ns && next_flight_ns(walk) < until_ns && phase->role != ROLE_NAMED_WAIT &&
	       !is_work_during_flight(phase->row.name)) {
		const struct flight *flight = &walk->rank->flights[walk->flight];

		move_on(walk, phase, flight->from_ns);
		move_on(walk, walk->hooks->phase_of(walk, &label),
			flight->until_ns < until_ns ? flight->until_ns : until_ns);
	}
	move_on(walk, phase, until_ns);
}

static struct job_phase *phase_of(struct walk *walk, const struct libtrace_event *range)
{
	return range->label->memo ?: (range->label->memo = walk->hooks->phase_of(walk, range->label));
}

/*
 * What a runtime names is only a detail of the phase around it, unless it is a wait or the step. Kokkos has
 * the program's own names, so one of its ranges is told apart inside another.
 */
static struct job_phase *phase_within(struct walk *walk, const struct libtrace_event *range,
				      struct job_phase *outer)
{
	struct job_phase *phase = phase_of(walk, range);
	const char *step = walk->job->asked.step_name;

	if (phase_kind(phase) == RANGE_ANNOTATED || phase->role != ROLE_WORK || outer == walk->between ||
	    (step && !strcmp(step, phase->row.name)))
		return phase;
	return phase_kind(outer) != RANGE_ANNOTATED && !strcmp(range->label->category, "kokkos") ? phase
												 : outer;
}

/*
 * A push that leaked encloses all that follows, and says nothing of it. So an unfinished range has only the
 * time before its first child, and never makes a wait of what is inside.
 */
static uintptr_t enter(uintptr_t outer_memo, const struct libtrace_event *range, void *context)
{
	struct walk *walk = context;
	struct job_phase *outer = (struct job_phase *)outer_memo;
	int64_t from_ns = walk->rank->process->from_ns;
	bool is_new = range->ts_ns > walk->now_ns;
	const struct job_range *unfinished;

	advance(walk, outer, range->ts_ns > from_ns ? range->ts_ns : from_ns);
	/* All that happens within a collective belongs to it. */
	if (outer->role == ROLE_NAMED_WAIT || range->flags & LIBTRACE_FORWARDED)
		return outer_memo;
	unfinished = job_unfinished(walk->rank, range);
	if (!unfinished)
		return (uintptr_t)phase_within(walk, range, outer);
	if (is_new) {
		walk->opening = phase_of(walk, range);
		if (walk->hooks->interrupt)
			walk->hooks->interrupt(walk, walk->opening, unfinished->cut);
	}
	return (uintptr_t)walk->between;
}

static int compare_starts(const void *ts_ns, const void *ancestor)
{
	return ORDER(*(const int64_t *)ts_ns, ((const struct ancestor *)ancestor)->ts_ns);
}

/* It asks the ancestry, since a range that a filter hides is never seen to end. */
static bool is_inside(const struct walk *walk, const struct job_phase *phase)
{
	return walk->depth && phase->order < walk->outermost_count && walk->outermost_ns[phase->order] &&
	       bsearch(&walk->outermost_ns[phase->order], walk->ancestry.by_depth, walk->depth,
		       sizeof(struct ancestor), compare_starts);
}

static uintptr_t enter_ancestor(uintptr_t outer_memo, const struct libtrace_event *range, void *context)
{
	struct walk *walk = context;
	struct job_phase *phase = (struct job_phase *)enter(outer_memo, range, walk);

	if (phase != walk->between && !is_inside(walk, phase)) {
		while (walk->outermost_count <= phase->order)
			APPEND(walk->outermost_ns, walk->outermost_count);
		walk->outermost_ns[phase->order] = range->ts_ns;
	}
	return (uintptr_t)phase;
}

static void end_polls(struct walk *walk, const struct libtrace_event *next)
{
	int64_t until_ns = poll_run_waited_until(&walk->polls, next);

	if (!poll_run_is_tight(&walk->polls))
		walk->rank->paused_ns += (double)(until_ns - walk->polls.from_ns - walk->polls.polled_ns);
	advance(walk, walk->polled, until_ns);
	walk->polls.polls = 0;
}

/* Whether the range goes on with the polls before it. If not, they have ended. */
static bool try_poll_on(struct walk *walk, const struct libtrace_event *range)
{
	uint64_t polls = range_kind_of(range->label) == RANGE_MPI_POLL ? failed_polls(range) : 0;

	if (polls && poll_run_goes_on(&walk->polls, range))
		poll_run_add(&walk->polls, range, polls);
	else
		end_polls(walk, range);
	return walk->polls.polls;
}

/* How long MPI takes to start and to end says nothing of the ranks' work. */
static bool is_left_out(struct walk *walk, const struct libtrace_event *range)
{
	enum range_kind kind;

	if (range->ts_ns >= walk->rank->begins_ns)
		return false;
	kind = range_kind_of(range->label);
	if (kind == RANGE_MPI_INIT && !range->parent && range->ts_ns + range->dur_ns == walk->rank->begins_ns)
		advance(walk, walk->between, walk->rank->begins_ns);
	return kind != RANGE_ANNOTATED;
}

void walk_range(struct walk *walk, const struct libtrace_event *range)
{
	struct job_rank *rank = job_rank_of(walk->job, range->process);
	struct job_phase *outer;
	struct job_phase *phase;

	if (!job_speaks(rank, range) || range->flags & (LIBTRACE_ASYNC | LIBTRACE_OPEN | LIBTRACE_FORWARDED))
		return;
	if (rank != walk->rank) {
		walk->rank = rank;
		walk->now_ns = 0;
		walk->flight = 0;
		walk->polls.polls = 0;
		rank->paused_ns = 0;
		for (size_t i = 0; i < walk->outermost_count; i++)
			walk->outermost_ns[i] = 0;
	}
	if (is_left_out(walk, range) || (walk->polls.polls && try_poll_on(walk, range)))
		return;
	walk->depth = range->depth;
	outer = (struct job_phase *)ancestry_derive(&walk->ancestry, range, (uintptr_t)walk->between,
						    enter_ancestor, walk);
	if (!outer)
		__builtin_unreachable();
	phase = (struct job_phase *)enter((uintptr_t)outer, range, walk);
	if (phase_kind(phase) == RANGE_MPI_FINALIZE)
		return;
	if (phase_kind(phase) == RANGE_MPI_POLL && phase->role != ROLE_WORK && failed_polls(range)) {
		poll_run_add(&walk->polls, range, failed_polls(range));
		walk->polled = phase;
		return;
	}
	advance(walk, phase, range->ts_ns + range->dur_ns);
	if (range->flags & LIBTRACE_CUT && walk->hooks->interrupt)
		walk->hooks->interrupt(walk, NULL, true);
	if (!(range->flags & LIBTRACE_CUT) && outer->role != ROLE_NAMED_WAIT && !is_inside(walk, phase))
		walk->hooks->finish(walk, phase, (double)range->dur_ns);
}

void walk_free(struct walk *walk)
{
	free(walk->ancestry.by_depth);
	free(walk->outermost_ns);
}

struct job_phase *walk_known_phase(struct walk *walk, const struct libtrace_label *label)
{
	const struct job *job = walk->job;
	struct row_key key = {
		.name = label->name, .scope = range_kind_of(label), .domain = label_domain(label)};
	struct job_phase *phase = rows_find(&job->phases, key);

	if (phase)
		return phase;
	return job->phases.all.values[job_is_collective(job, (enum range_kind)key.scope, key.domain, key.name)
					      ? PHASE_OTHER_WAITS
					      : PHASE_OTHER_WORK];
}

int walk_merge_nothing(void *whole, void *share)
{
	(void)whole;
	(void)share;
	return 0;
}

void walk_release(void *share)
{
	walk_free(share);
}

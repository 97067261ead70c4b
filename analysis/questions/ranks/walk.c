#include "analysis/questions/ranks/walk.h"

static void advance(struct walk *walk, struct job_phase *phase, int64_t until_ns)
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

static struct job_phase *phase_of(struct walk *walk, const struct libtrace_event *range)
{
	return range->label->memo ?: (range->label->memo = walk->hooks->phase_of(walk, range->label));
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
		return (uintptr_t)phase_of(walk, range);
	if (is_new) {
		walk->opening = phase_of(walk, range);
		if (walk->hooks->interrupt)
			walk->hooks->interrupt(walk, walk->opening, unfinished->cut);
	}
	return (uintptr_t)walk->between;
}

void walk_range(struct walk *walk, const struct libtrace_event *range)
{
	struct job_rank *rank = job_rank_of(walk->job, range->process);
	struct job_phase *outer;
	struct job_phase *phase;

	if (!rank || !rank->standing || rank->process != range->process || rank->thread != range->thread ||
	    range->flags & (LIBTRACE_ASYNC | LIBTRACE_OPEN | LIBTRACE_FORWARDED))
		return;
	if (rank != walk->rank) {
		walk->rank = rank;
		walk->now_ns = 0;
	}
	outer = (struct job_phase *)ancestry_derive(&walk->ancestry, range, (uintptr_t)walk->between, enter,
						    walk);
	if (!outer)
		__builtin_unreachable();
	phase = (struct job_phase *)enter((uintptr_t)outer, range, walk);
	advance(walk, phase, range->ts_ns + range->dur_ns);
	if (range->flags & LIBTRACE_CUT && walk->hooks->interrupt)
		walk->hooks->interrupt(walk, NULL, true);
	if (!(range->flags & LIBTRACE_CUT) && outer->role != ROLE_NAMED_WAIT)
		walk->hooks->finish(walk, phase, (double)range->dur_ns);
}

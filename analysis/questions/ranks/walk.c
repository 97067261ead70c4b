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
		for (size_t i = 0; i < walk->outermost_count; i++)
			walk->outermost_ns[i] = 0;
	}
	walk->depth = range->depth;
	outer = (struct job_phase *)ancestry_derive(&walk->ancestry, range, (uintptr_t)walk->between,
						    enter_ancestor, walk);
	if (!outer)
		__builtin_unreachable();
	phase = (struct job_phase *)enter((uintptr_t)outer, range, walk);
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

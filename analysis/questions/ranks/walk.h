/*
 * Follows the thread that speaks for a rank, and tells which phase it was in from each instant to the next.
 * So the time of a range that encloses many rounds falls into the rounds in which it was spent.
 */
#pragma once

#include "analysis/model/nesting.h"
#include "analysis/questions/ranks/job.h"

/* It is the first member of its user's share, and starts zeroed but for the job and the hooks. */
struct walk {
	const struct job *job;
	const struct walk_hooks *hooks;
	struct job_phase *between;

	struct job_rank *rank;
	struct ancestry ancestry;  /* the memo of a range is the phase that its self time belongs to */
	int64_t now_ns;            /* 0 before the rank's first range */
	struct job_phase *opening; /* of an unfinished range that has just begun */
	size_t depth;              /* of the range in hand */
	int64_t *outermost_ns; /* by a phase's order: when its latest outermost range with children began */
	size_t outermost_count;
	struct poll_run polls; /* their time is told once it is known how they ended */
	struct job_phase *polled;
	size_t flight; /* the first of the rank's that is not over */
};

struct walk_hooks {
	struct job_phase *(*phase_of)(struct walk *walk, const struct libtrace_label *label);
	void (*begin_rank)(struct walk *walk);
	/* The walk's time is that of the stretch's end. */
	void (*spend)(struct walk *walk, struct job_phase *phase, double ns);
	/* A recursive range finishes once, as its outermost. */
	void (*finish)(struct walk *walk, struct job_phase *phase, double dur_ns);
	/* May be NULL. At the start of a range that is open or cut, and at the end of one that is cut. */
	void (*interrupt)(struct walk *walk, const struct job_phase *begun, bool cut);
};

/* Takes any range of the capture, in the order of its process. */
void walk_range(struct walk *walk, const struct libtrace_event *range);
void walk_free(struct walk *walk);

/* For the walks that follow the survey, whose shares write straight to their own rank. */
struct job_phase *walk_known_phase(struct walk *walk, const struct libtrace_label *label);
int walk_merge_nothing(void *whole, void *share);
void walk_release(void *share);

/*
 * With Gloo, PyTorch's operator only launches a collective, which then runs as an async range. The call that
 * blocks until it is done has no range. So a thread is taken to wait whenever a collective of its process is
 * in flight and it is not seen to work.
 */
#include "analysis/questions/ranks/job.h"

#include "common/basics.h"
#include "common/parse.h"

#include <fnmatch.h>
#include <sys/param.h>

void flight_note(struct job_rank *rank, const struct libtrace_event *range)
{
	if (range->type != LIBTRACE_RANGE || range->label->category != category_name(CATEGORY_TORCH) ||
	    fnmatch(FLIGHT_NAMES, range->label->name, 0))
		return;
	/* One that never ends may have been forgotten, as a receive can be, so it tells only of a hang. */
	if (!(range->flags & LIBTRACE_OPEN)) {
		*APPEND(rank->flights, rank->flight_count) =
			(struct flight){range->process, range->ts_ns, range->ts_ns + range->dur_ns};
	} else if (!rank->unlanded.name || range->ts_ns > rank->unlanded.ts_ns) {
		free(rank->unlanded.name);
		rank->unlanded = (struct job_range){.process = range->process,
						    .ts_ns = range->ts_ns,
						    .name = text_copy(range->label->name),
						    .domain = ""};
	}
}

static int compare_starts(const void *left, const void *right)
{
	return ORDER(((const struct flight *)left)->from_ns, ((const struct flight *)right)->from_ns);
}

void flights_merge(struct job_rank *rank)
{
	struct flight *all = rank->flights;
	size_t kept = 0;

	SORT(all, rank->flight_count, compare_starts);
	for (size_t i = 0; i < rank->flight_count; i++) {
		if (all[i].process != rank->process)
			continue;
		if (kept && all[i].from_ns <= all[kept - 1].until_ns)
			all[kept - 1].until_ns = MAX(all[kept - 1].until_ns, all[i].until_ns);
		else
			all[kept++] = all[i];
	}
	rank->flight_count = kept;
}

void flight_list_open(struct job_rank *rank)
{
	size_t place = rank->open_count;

	if (!rank->unlanded.name || rank->unlanded.process != rank->process)
		return;
	APPEND(rank->open, rank->open_count);
	for (; place && rank->open[place - 1]->ts_ns < rank->unlanded.ts_ns; place--)
		rank->open[place] = rank->open[place - 1];
	rank->open[place] = &rank->unlanded;
}

/* A function of the program's own has no digit after `Backward`, and may well wait. */
bool is_work_during_flight(const char *name)
{
	static const char *const globs[] = {"aten::*", "*autograd::*", "*Backward[0-9]*", "enumerate(Data*",
					    "Optimizer.*"};

	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (!fnmatch(globs[i], name, 0))
			return true;
	return false;
}

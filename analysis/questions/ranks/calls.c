#include "analysis/questions/ranks/calls.h"

#include "analysis/model/events.h"
#include "common/basics.h"

#include <string.h>

enum {
	TIGHT_PAUSE_NS = 5000,
	/* Fewer polls, far apart, are how a program keeps its messages moving while it works. */
	LOOP_POLLS_MIN = 8
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool is_own_file_access(const char *name)
{
	return starts_with(name, "MPI_File_") && (strstr(name, "read") || strstr(name, "write")) &&
	       !strstr(name, "_all") && !strstr(name, "_ordered");
}

static enum range_kind kind_of_call(const char *name)
{
	if (!strcmp(name, "MPI_Init") || !strcmp(name, "MPI_Init_thread"))
		return RANGE_MPI_INIT;
	if (!strcmp(name, "MPI_Finalize"))
		return RANGE_MPI_FINALIZE;
	if (starts_with(name, "MPI_Test") || !strcmp(name, "MPI_Iprobe") || !strcmp(name, "MPI_Improbe") ||
	    !strcmp(name, "MPI_Win_test") || !strcmp(name, "MPI_Request_get_status"))
		return RANGE_MPI_POLL;
	return is_own_file_access(name) || !strcmp(name, "MPI_Abort") ? RANGE_OF_RUNTIME : RANGE_MPI_WAIT;
}

enum range_kind range_kind_of(const struct libtrace_label *label)
{
	static const char *const runtimes[] = {"ompt", "kokkos", "pthread", "io", "numa", "python_runtime"};

	if (!strcmp(label->category, "mpi"))
		return kind_of_call(label->name);
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (!strcmp(label->category, runtimes[i]))
			return RANGE_OF_RUNTIME;
	return RANGE_ANNOTATED;
}

struct job_call *job_call_of(struct dictionary *calls, const struct libtrace_event *range)
{
	static struct job_call work;
	struct libtrace_label *label = range->label;

	if (!label->memo) {
		struct job_call call;

		memset(&call, 0, sizeof(call));
		strncpy(call.name, label->name, sizeof(call.name) - 1);
		call.address = label->site;
		call.kind = range_kind_of(label);
		label->memo = call.kind <= RANGE_OF_RUNTIME
				      ? &work
				      : memcpy(dictionary_get(calls, &call, sizeof(call)), &call,
					       offsetof(struct job_call, shared));
	}
	return label->memo == &work ? NULL : label->memo;
}

/* A poll that a drain caught half-way is not folded, but has the argument. */
uint64_t failed_polls(const struct libtrace_event *poll)
{
	return integer_arg(poll, "polls");
}

static int64_t parent_start(const struct libtrace_event *range)
{
	return range->parent ? range->parent->ts_ns : 0;
}

/* The folds of a loop with several polls overlap. */
bool poll_run_goes_on(const struct poll_run *run, const struct libtrace_event *poll)
{
	int64_t period_ns = (run->until_ns - run->from_ns) / (int64_t)run->polls;

	return parent_start(poll) == run->parent_ns &&
	       (poll->label->site == run->site ||
		poll->ts_ns - run->until_ns <= LOOP_POLLS_MIN * period_ns + TIGHT_PAUSE_NS);
}

void poll_run_add(struct poll_run *run, const struct libtrace_event *poll, uint64_t polls)
{
	uint64_t span_ns = polls > 1 ? integer_arg(poll, "span_ns") : (uint64_t)poll->dur_ns;
	/* A fold that overlaps another begins later than its first poll did. */
	bool overlaps = run->polls && poll->ts_ns < run->until_ns;
	int64_t until_ns = poll->ts_ns + (overlaps || span_ns >> 60 ? poll->dur_ns : (int64_t)span_ns);

	if (!run->polls)
		*run = (struct poll_run){
			.from_ns = poll->ts_ns, .site = poll->label->site, .parent_ns = parent_start(poll)};
	run->polls += polls < UINT32_MAX ? polls : UINT32_MAX;
	run->polled_ns += poll->dur_ns;
	if (until_ns > run->until_ns)
		run->until_ns = until_ns;
}

bool poll_run_is_tight(const struct poll_run *run)
{
	int64_t paused_ns = run->until_ns - run->from_ns - run->polled_ns;

	return paused_ns <= run->polled_ns || paused_ns / (int64_t)run->polls <= TIGHT_PAUSE_NS;
}

bool poll_run_awaited(const struct poll_run *run, const struct libtrace_event *next)
{
	if (!run->polls || range_kind_of(next->label) != RANGE_MPI_POLL || failed_polls(next) ||
	    parent_start(next) != run->parent_ns)
		return false;
	if (run->polls >= LOOP_POLLS_MIN)
		return poll_run_goes_on(run, next);
	/* A yield on a busy core makes polls few and long. */
	return poll_run_is_tight(run) && next->ts_ns - run->until_ns <= run->polled_ns + TIGHT_PAUSE_NS;
}

bool poll_run_lasts_until(const struct poll_run *run, int64_t now_ns)
{
	return run->polls >= LOOP_POLLS_MIN && now_ns - run->until_ns <= run->until_ns - run->from_ns;
}

int64_t poll_run_waited_until(const struct poll_run *run, const struct libtrace_event *next)
{
	int64_t next_ns = next->ts_ns > run->from_ns ? next->ts_ns : next->ts_ns + next->dur_ns;
	int64_t until_ns = poll_run_awaited(run, next) ? next_ns
			   : poll_run_is_tight(run)    ? run->until_ns
						       : run->from_ns + run->polled_ns;

	return until_ns < next_ns ? until_ns : next_ns;
}

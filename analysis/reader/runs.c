/* Tells the runs in a directory apart, and lines their processes up in time. */
#include "analysis/reader/internal.h"

#include <stdlib.h>

/* How long after a parent's last event a child may start, and how far a wall clock may be stepped. */
#define SLACK_NS (60 * (int64_t)NS_PER_SECOND)

static int64_t wall_start(const struct libtrace_process *process)
{
	return process->start_ns + process->wall_offset_ns;
}

static int compare_starts(const void *left, const void *right)
{
	const struct libtrace_process *a = &(*(struct trace *const *)left)->process;
	const struct libtrace_process *b = &(*(struct trace *const *)right)->process;

	return ORDER(wall_start(a), wall_start(b)) ?: strcmp(a->path, b->path);
}

static bool same_run(const struct trace *earlier, const struct trace *later)
{
	const struct libtrace_process *a = &earlier->process;
	const struct libtrace_process *b = &later->process;
	int64_t pause_ns = (b->start_ns - a->last_ns) / 2 + (b->wall_offset_ns - a->wall_offset_ns) / 2;
	bool is_child = b->parent_pid == a->pid;
	bool is_exec = b->pid == a->pid && earlier->birth == later->birth && !a->clean_exit;

	if (a->run_id[0] || b->run_id[0])
		return !strcmp(a->run_id, b->run_id);
	if (pause_ns <= 0 || a->live)
		return true;
	if (strcmp(a->host, b->host) != 0)
		return false;
	return (earlier->family && earlier->family == later->family) ||
	       ((is_child || is_exec) && pause_ns < SLACK_NS / 2);
}

static size_t root_of(size_t *parents, size_t i)
{
	while (parents[i] != i)
		i = parents[i] = parents[parents[i]];
	return i;
}

static void number_runs(struct libtrace_reader *reader, size_t *parents)
{
	for (size_t later = 0; later < reader->trace_count; later++) {
		parents[later] = later;
		for (size_t earlier = 0; earlier < later; earlier++) {
			size_t a = root_of(parents, earlier);
			size_t b = root_of(parents, later);

			if (a != b && same_run(reader->traces[earlier], reader->traces[later]))
				parents[a > b ? a : b] = a > b ? b : a;
		}
	}
	reader->run_count = 0;
	for (size_t i = 0; i < reader->trace_count; i++) {
		size_t root = root_of(parents, i);

		reader->traces[i]->process.run =
			root == i ? reader->run_count++ : reader->traces[root]->process.run;
		reader->traces[i]->process.launch = reader->traces[i]->process.run;
	}
}

/* Processes of one run and host share a monotonic clock, which is more exact than their wall clocks. */
static int64_t timeline_offset(const struct libtrace_reader *reader, const struct libtrace_process *process)
{
	const struct libtrace_process *reference = &reader->traces[0]->process;
	const struct libtrace_process *first = reference;
	int64_t offset_ns;

	for (size_t i = 1; first->run != process->run || strcmp(first->host, process->host) != 0; i++)
		first = &reader->traces[i]->process;
	offset_ns = first->wall_offset_ns - reference->wall_offset_ns;
	return !strcmp(first->host, reference->host) && llabs(offset_ns) < SLACK_NS ? 0 : offset_ns;
}

static int64_t later_by(int64_t ns, uint64_t delay_ns)
{
	int64_t sum;

	return __builtin_add_overflow(ns, delay_ns, &sum) ? INT64_MAX : sum;
}

static void align(struct libtrace_reader *reader, int64_t *run_firsts)
{
	for (size_t i = 0; i < reader->run_count; i++)
		run_firsts[i] = INT64_MAX;
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct libtrace_process *process = &reader->traces[i]->process;

		process->timeline_offset_ns = timeline_offset(reader, process);
		if (process->first_ns + process->timeline_offset_ns < run_firsts[process->run])
			run_firsts[process->run] = process->first_ns + process->timeline_offset_ns;
	}
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];

		trace->process.run_first_ns =
			run_firsts[trace->process.run] - trace->process.timeline_offset_ns;
		trace->times.from_ns = reader->filters.from_ns ? later_by(trace->process.run_first_ns,
									  reader->filters.from_ns)
							       : INT64_MIN;
		trace->times.to_ns = later_by(trace->process.run_first_ns, reader->filters.to_ns);
		trace->process.from_ns = trace->times.from_ns;
		trace->process.to_ns = trace->times.to_ns;
	}
}

/* Drops the traces that the filters leave out, and numbers the rest and their runs afresh. */
static void select_traces(struct libtrace_reader *reader, size_t *new_runs)
{
	size_t newest_run = reader->run_count - 1;
	size_t kept = 0;

	memset(new_runs, 0, reader->run_count * sizeof(*new_runs));
	reader->run_count = 0;
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];
		struct libtrace_process *process = &trace->process;

		if ((reader->filters.last && process->run != newest_run) ||
		    !filters_keep_process(&reader->filters, process)) {
			trace_free(trace);
			continue;
		}
		if (!new_runs[process->run])
			new_runs[process->run] = ++reader->run_count;
		process->run = new_runs[process->run] - 1;
		process->index = kept;
		reader->traces[kept++] = trace;
	}
	reader->trace_count = kept;
}

int runs_assign(struct libtrace_reader *reader)
{
	void *scratch = calloc(reader->trace_count, sizeof(int64_t));

	if (!scratch)
		return reader_fail(reader, "out of memory");
	qsort(reader->traces, reader->trace_count, sizeof(struct trace *), compare_starts);
	number_runs(reader, scratch);
	align(reader, scratch);
	select_traces(reader, scratch);
	free(scratch);
	return reader->trace_count ? 0 : reader_fail(reader, "no process has that pid or rank");
}

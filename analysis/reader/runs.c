/* Lines the processes of each run up in time, and keeps those that the filters ask for. */
#include "analysis/reader/internal.h"

#include <stdlib.h>

static int compare_starts(const void *left, const void *right)
{
	const struct trace *a = *(struct trace *const *)left;
	const struct trace *b = *(struct trace *const *)right;

	return ORDER(wall_start(a), wall_start(b)) ?: strcmp(a->process.path, b->process.path);
}

/* Within a run, a shared monotonic clock is more exact than the wall clock. Between runs it may have slept.
 */
static int64_t timeline_offset(const struct libtrace_reader *reader, const struct trace *trace)
{
	const struct trace *reference = reader->traces[0];
	const struct trace *first = reference;
	int64_t offset_ns;

	for (size_t i = 1; first->process.run != trace->process.run || !on_same_clock(first, trace); i++)
		first = reader->traces[i];
	if (first != trace)
		return first->process.timeline_offset_ns;
	offset_ns = trace->process.wall_offset_ns - reference->process.wall_offset_ns;
	return on_same_clock(trace, reference) && llabs(offset_ns) < SLACK_NS ? 0 : offset_ns;
}

static int64_t later_by(int64_t ns, uint64_t delay_ns)
{
	int64_t sum;

	return __builtin_add_overflow(ns, delay_ns, &sum) ? INT64_MAX : sum;
}

/* What shares the clock of its run's first process is exact. */
static void place_by_wall_clocks(struct libtrace_reader *reader, const struct trace **run_firsts)
{
	memset((void *)run_firsts, 0, reader->run_count * sizeof(struct trace *));
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];
		const struct trace **first = &run_firsts[trace->process.run];

		*first = *first ?: trace;
		trace->process.index = i;
		trace->process.timeline_offset_ns = timeline_offset(reader, trace);
		trace->process.timeline_error_ns = on_same_clock(*first, trace) ? 0 : -1;
	}
}

static void set_time_filters(struct libtrace_reader *reader, int64_t *run_firsts)
{
	for (size_t i = 0; i < reader->run_count; i++)
		run_firsts[i] = INT64_MAX;
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct libtrace_process *process = &reader->traces[i]->process;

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

/* Of the traces after the kept ones, it keeps those that may have exchanged messages with one of these. */
static void hide_fellows(struct libtrace_reader *reader, size_t kept_count)
{
	for (size_t i = kept_count; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];
		const struct trace *fellow = NULL;

		for (size_t j = 0; j < kept_count && is_in_world(trace) && !fellow; j++)
			if (reader->traces[j]->process.launch == trace->process.launch)
				fellow = reader->traces[j];
		if (!fellow) {
			imported_pass_on_lacks(trace, kept_count);
			trace_free(trace);
			continue;
		}
		trace->process.run = fellow->process.run;
		trace->process.index = kept_count + reader->hidden_count++;
		reader->traces[trace->process.index] = trace;
	}
	reader->trace_count = kept_count;
}

/* Puts the traces that are `kept` first, numbers them and their runs afresh, and returns their count. */
static size_t keep_traces(struct libtrace_reader *reader, const bool *kept, size_t *new_runs)
{
	size_t count = 0;

	memset(new_runs, 0, reader->run_count * sizeof(*new_runs));
	reader->run_count = 0;
	for (size_t i = 0; i < reader->trace_count; i++) {
		struct trace *trace = reader->traces[i];
		struct libtrace_process *process = &trace->process;

		if (!kept[i])
			continue;
		if (!new_runs[process->run])
			new_runs[process->run] = ++reader->run_count;
		process->run = new_runs[process->run] - 1;
		process->index = count;
		reader->traces[i] = reader->traces[count];
		reader->traces[count++] = trace;
	}
	return count;
}

/* The ranks of a launch may differ in their ids, as with one `tracectl record` each. Any names them all. */
static void choose_by_id(const struct libtrace_reader *reader, bool *kept, size_t *named_launches)
{
	const char *id = reader->filters.run_id;
	uint64_t job = lineage_hash(id);

	memset(named_launches, 0, reader->trace_count * sizeof(*named_launches));
	for (size_t i = 0; i < reader->trace_count; i++) {
		const struct trace *trace = reader->traces[i];

		kept[i] = !strcmp(trace->process.run_id, id) || (job && trace->lineage.job == job);
		named_launches[trace->process.launch] |= kept[i] && trace_has_rank(trace);
	}
	for (size_t i = 0; i < reader->trace_count; i++)
		kept[i] |= named_launches[reader->traces[i]->process.launch] &&
			   trace_has_rank(reader->traces[i]);
}

static int select_traces(struct libtrace_reader *reader, bool *kept, void *scratch)
{
	if (reader->filters.run_id) {
		choose_by_id(reader, kept, scratch);
		for (size_t count = keep_traces(reader, kept, scratch); reader->trace_count > count;)
			trace_free(reader->traces[--reader->trace_count]);
		if (!reader->trace_count)
			return reader_fail(reader, "no trace belongs to run %s", reader->filters.run_id);
	}
	place_by_wall_clocks(reader, scratch);
	if (!reader->trusts_wall_clocks && clocks_align(reader))
		return -1;
	set_time_filters(reader, scratch);
	for (size_t i = 0; i < reader->trace_count; i++) {
		const struct libtrace_process *process = &reader->traces[i]->process;

		kept[i] = (!reader->filters.last || process->run == reader->run_count - 1) &&
			  filters_keep_process(&reader->filters, process);
	}
	hide_fellows(reader, keep_traces(reader, kept, scratch));
	return reader->trace_count ? 0 : reader_fail(reader, "no process has that pid or rank");
}

int runs_assign(struct libtrace_reader *reader)
{
	struct sets sets = {reader->traces, reader->trace_count,
			    calloc(reader->trace_count, sizeof(struct member))};
	void *scratch = calloc(reader->trace_count, sizeof(int64_t));
	bool *kept = calloc(reader->trace_count, sizeof(*kept));
	int result;

	if (sets.members && scratch && kept) {
		qsort(reader->traces, reader->trace_count, sizeof(struct trace *), compare_starts);
		traces_settle_lives(reader);
		ranks_settle(&sets);
		reader->run_count = runs_number(&sets);
		result = select_traces(reader, kept, scratch);
	} else {
		result = reader_fail(reader, "out of memory");
	}
	free(sets.members);
	free(scratch);
	free(kept);
	return result;
}

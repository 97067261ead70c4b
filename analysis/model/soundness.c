#include "analysis/model/soundness.h"

#include "analysis/reader/internal.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdlib.h>
#include <string.h>

static char *fault_of(const struct trace *trace)
{
	const struct libtrace_process *process = &trace->process;

	if (process->exit_signal)
		return text_format("the command was killed by signal %d (%s)", process->exit_signal,
				   strsignal(process->exit_signal));
	if (process->exit_code)
		return text_format("the command exited with status %d", process->exit_code);
	if (process->live)
		return text_format("process %u is still running", process->pid);
	if (trace->flags & FILE_WRITE_FAILED)
		return text_format(
			"process %u dropped events: it reached LIBTRACE_MAX_SIZE, or could not write",
			process->pid);
	return NULL;
}

static char *loss_of(const struct libtrace_reader *reader)
{
	struct libtrace_losses losses = libtrace_losses(reader);

	if (losses.dropped)
		return text_format("events were dropped (records: %s)", human_count(losses.dropped).text);
	if (losses.damaged)
		return text_format("traces are damaged (chunks or files: %s)",
				   human_count(losses.damaged).text);
	if (losses.missing_rings)
		return text_format("the last events are missing (processes without their rings: %s)",
				   human_count(losses.missing_rings).text);
	for (size_t i = 0; i < reader->trace_count; i++)
		if (reader->traces[i]->process.recorded)
			return NULL;
	return text_copy("it is empty: no event was recorded");
}

/* Healthy workers leave by _exit or exec, so only the last image of a run's root tells how the run went. */
static bool ends_run_abruptly(const struct libtrace_reader *reader, const struct libtrace_process *process)
{
	if (process->clean_exit)
		return false;
	for (size_t i = 0; i < reader->trace_count; i++) {
		const struct libtrace_process *other = &reader->traces[i]->process;
		bool is_parent = other->pid == process->parent_pid;
		bool is_next_image = other->pid == process->pid && other->index > process->index;

		if (other->run == process->run &&
		    (other->has_status ||
		     ((is_parent || is_next_image) && !strcmp(other->host, process->host))))
			return false;
	}
	return true;
}

static int find_open_range(const struct libtrace_event *range, void *name)
{
	if (!(range->flags & LIBTRACE_OPEN))
		return 0;
	*(char **)name = text_copy(range->label->name);
	return 1;
}

/* A reader of its own sees the ranges that the filters leave out. */
static char *open_range_of(const struct trace *trace)
{
	struct libtrace_reader *reader = libtrace_reader_new();
	char *name = NULL;

	if (!reader)
		fail("out of memory");
	if (libtrace_open(reader, (const char *const[]){trace->file_path}, 1) ||
	    libtrace_read(reader, LIBTRACE_RANGE, find_open_range, &name) < 0)
		fail("%s", libtrace_error(reader));
	libtrace_reader_free(reader);
	return name;
}

static char *crash_of(const struct trace *trace)
{
	char *name = open_range_of(trace);
	char *reason = NULL;

	if (name)
		reason = text_format("process %u ended abruptly inside '%s', and no exit status is stored "
				     "(`tracectl record` stores one)",
				     trace->process.pid, name);
	else
		warn("process %u ended by a signal, _exit or exec; under `tracectl record` a gate knows which",
		     trace->process.pid);
	free(name);
	return reason;
}

char *why_broken(struct libtrace_reader *reader)
{
	char *reason = NULL;

	for (size_t i = 0; i < reader->trace_count && !reason; i++)
		reason = fault_of(reader->traces[i]);
	reason = reason ?: loss_of(reader);
	for (size_t i = 0; i < reader->trace_count && !reason; i++)
		if (ends_run_abruptly(reader, &reader->traces[i]->process))
			reason = crash_of(reader->traces[i]);
	return reason;
}

#include "analysis/model/soundness.h"

#include "analysis/model/events.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"
#include "libtrace/batch.h"

#include <string.h>

static char *fault_of(const struct libtrace_reader *reader, const struct libtrace_process *process)
{
	SCOPED char *ending = bad_ending(process->exit_signal, process->exit_code);

	if (ending)
		return text_format("the command %s", ending);
	if (process->live)
		return text_format("process %u is still running", process->pid);
	if (reader_write_failed(reader, process->index))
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
	return records_in(reader) ? NULL : text_copy("it is empty: no event was recorded");
}

/* Healthy workers leave by _exit or exec, so only the last image of a run's root tells how the run went. */
static bool ends_run_abruptly(const struct libtrace_reader *reader, const struct libtrace_process *process)
{
	if (process->clean_exit)
		return false;
	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		const struct libtrace_process *other = libtrace_process_at(reader, i);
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
static char *crash_of(const struct libtrace_process *process, const char *path)
{
	struct libtrace_reader *reader = allocated(libtrace_reader_new());
	SCOPED char *name = NULL;
	char *reason = NULL;

	if (libtrace_open(reader, &path, 1) ||
	    libtrace_read(reader, LIBTRACE_RANGE, find_open_range, &name) < 0)
		reason = text_copy(libtrace_error(reader));
	else if (name)
		reason = text_format("process %u ended abruptly inside '%s', and no exit status is stored "
				     "(`tracectl record` stores one)",
				     process->pid, name);
	else
		warn("process %u ended by a signal, _exit or exec; under `tracectl record` a gate knows which",
		     process->pid);
	libtrace_reader_free(reader);
	return reason;
}

char *why_broken(struct libtrace_reader *reader)
{
	char *reason = NULL;

	for (size_t i = 0; i < libtrace_process_count(reader) && !reason; i++)
		reason = fault_of(reader, libtrace_process_at(reader, i));
	reason = reason ?: loss_of(reader);
	for (size_t i = 0; i < libtrace_process_count(reader) && !reason; i++)
		if (ends_run_abruptly(reader, libtrace_process_at(reader, i)))
			reason = crash_of(libtrace_process_at(reader, i), libtrace_file_path(reader, i));
	return reason;
}

/* The notes of a capture's start and end. They are made at start-up, and in the final drain. */
#include "collector/collector.h"
#include "runtime/identity.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
	FIELDS_TO_START_TIME = 20, /* in /proc/self/stat, after the name */
	PID_BITS = 22
};

/* The launcher's name for the job, or an empty one. */
static const char *launcher_job(char *job, size_t capacity)
{
	static const char variables[][24] = {
		"TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
		"SLURM_JOB_ID",        "PBS_JOBID",      "LSB_JOBID"};
	const char *step = origin_getenv("SLURM_STEP_ID");

	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *id = origin_getenv(variables[i]);

		/* "none" is torchrun's default, the same for every job. */
		if (id && strcmp(id, "none") != 0) {
			snprintf(job, capacity, "%s%s%s", id, step ? "." : "", step ? step : "");
			return job;
		}
	}
	return "";
}

/* The start time and the pid as /proc sees it: kept by exec, but not shared by two containers' pid 1. */
static uint64_t birth(char *status, size_t capacity)
{
	const char *field =
		read_small_file("/proc/self/stat", status, capacity) ? strrchr(status, ')') : NULL;

	for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');
	return field ? (uint64_t)strtoull(field, NULL, 10) << PID_BITS | strtoull(status, NULL, 10) : 0;
}

static int add_command(struct buffer *notes, char command[ARG_TEXT_MAX_BYTES])
{
	size_t size = read_small_file("/proc/self/cmdline", command, ARG_TEXT_MAX_BYTES);
	int error = size ? 0 : note_add(notes, arg_string("arg", program_invocation_name));

	for (size_t at = 0; at < size && !error; at += strlen(command + at) + 1)
		error = note_add(notes, arg_string("arg", command + at));
	return error;
}

int notes_add_process(struct trace_file *file, const struct pool *pool)
{
	const struct settings *settings = &file->facts->settings;
	struct rank rank = identity_rank();
	struct utsname system;
	char job[SETTING_NAME_BYTES];
	int error = TRACE_FILE_NOTE(
		file, "process", arg_string("host", uname(&system) ? "" : system.nodename),
		arg_unsigned("parent", (uint64_t)getppid()), arg_unsigned("family", origin.family),
		arg_unsigned("birth", birth(file->note_text, sizeof(file->note_text))),
		arg_string("run", settings->run_id[0] ? settings->run_id : launcher_job(job, sizeof(job))),
		arg_signed("rank", rank.known ? (int64_t)rank.number : -1),
		arg_unsigned("world_size", rank.world_size),
		arg_string("clock", file->facts->ticks_from_counter ? "counter" : "monotonic"),
		arg_string("rings", pool->error ? "" : pool->file.path),
		arg_string("mode", settings_want_flight(settings) ? "flight" : "stream"));

	return error ?: add_command(&file->notes, file->note_text);
}

static void warn_if_unreached(struct trace_file *file, struct window *window,
			      const struct pending_boundary *state)
{
	const char *variable = state == &window->start ? "LIBTRACE_START" : "LIBTRACE_STOP";
	const struct boundary *boundary = state->boundary;
	const size_t capacity = sizeof(file->note_text);
	unsigned long long seen = atomic_load(&state->seen);
	char *text = file->note_text;

	if (!atomic_load(&state->pending) || seen >= boundary->value ||
	    (boundary->kind == BOUNDARY_TIME && state == &window->stop))
		return;
	if (boundary->kind == BOUNDARY_TIME) {
		snprintf(text, capacity, "%s: the program ended before %s, so nothing was recorded", variable,
			 boundary->name);
	} else if (seen) {
		snprintf(text, capacity, "%s: '%s' occurred only %llu of %llu times", variable,
			 boundary->name, seen, (unsigned long long)boundary->value);
	} else {
		int size = snprintf(text, capacity, "%s: no range named '%s' occurred", variable,
				    boundary->name);

		seen_names_suggest(&window->seen_names, boundary->name, text + size, capacity - (size_t)size);
	}
	say("%s", text);
	TRACE_FILE_NOTE(file, "warning", arg_string("text", text));
	trace_file_write_notes(file);
}

void notes_warn_of_unreached(struct trace_file *file, struct window *window)
{
	warn_if_unreached(file, window, &window->start);
	warn_if_unreached(file, window, &window->stop);
}

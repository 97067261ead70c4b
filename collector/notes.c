/* The notes of who a process is and how its capture ended. They are made at start-up, or under the drain
 * lock. */
#include "collector/collector.h"
#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/origin.h"
#include "runtime/rank.h"
#include "runtime/say.h"

#include <link.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
	PAUSE_NOTES_MAX = 1 << 14 /* notes are never overwritten, not even by a flight recorder */
};

/* The first of the variables that names a job, or an empty text. */
static const char *first_id(const char *const *variables)
{
	for (; *variables; variables++) {
		const char *id = origin_getenv(*variables);

		/* "none" is torchrun's default, the same for every job. MPI names a lone process too. */
		if (id && strcmp(id, "none") != 0 && strncmp(id, "singleton.", strlen("singleton.")) != 0)
			return id;
	}
	return "";
}

#define FIRST_ID(...) first_id((const char *const[]){__VA_ARGS__, NULL})

static int64_t count_in(const char *variable)
{
	uint64_t count;

	return parse_count(span_of(origin_getenv(variable) ?: ""), &count) && count <= INT32_MAX
		       ? (int64_t)count
		       : -1;
}

/* An allocation holds a script and the jobs that it launches. Of those, only Slurm's are named by a step. */
static NOINLINE int add_job(struct buffer *notes, const char *run_id)
{
	const char *launched =
		FIRST_ID("TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "FLUX_JOB_ID");
	const char *allocation = FIRST_ID("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_ENCLOSING_ID");
	const char *step = FIRST_ID("SLURM_STEP_ID");
	bool is_step = !launched[0] && count_in("SLURM_STEP_ID") >= 0;
	char id[SETTING_NAME_BYTES] = "";

	if (!launched[0] && !step[0])
		launched = FIRST_ID("PALS_APID");
	if (launched[0] || allocation[0])
		snprintf(id, sizeof(id), "%s%s%s", launched[0] ? launched : allocation, step[0] ? "." : "",
			 step);
	return NOTE_ADD(
		notes, arg_string("run", run_id[0] ? run_id : id), arg_unsigned("run_given", !!run_id[0]),
		arg_string("record", FIRST_ID(RECORD_VARIABLE)), arg_string("job", is_step ? id : launched),
		arg_string("allocation", allocation), arg_signed("requeues", count_in("SLURM_RESTART_COUNT")),
		arg_signed("restarts", count_in("TORCHELASTIC_RESTART_COUNT")));
}

static NOINLINE int add_rank(struct buffer *notes)
{
	struct rank rank = rank_now();
	int error = NOTE_ADD(notes, arg_signed("rank", rank.number),
			     arg_unsigned("world_size", (uint64_t)rank.world_size));

	if (error || rank.number < 0)
		return error;
	return NOTE_ADD(
		notes, arg_string("rank_from", launcher_name(rank.launcher)), arg_signed("task", rank.task),
		arg_signed("tasks", rank.tasks), arg_unsigned("task_birth", rank_task_birth()),
		arg_signed("local_rank", rank.local), arg_signed("local_size", rank.local_size),
		arg_signed("other_rank", rank.other), arg_signed("other_size", rank.other_size),
		arg_unsigned("nested", rank.nested),
		arg_signed("task_parent", identity_birth(rank_task_birth() % (1U << BIRTH_PID_BITS)).parent),
		arg_unsigned("nominal", rank.nominal));
}

static NOINLINE int add_machine(struct buffer *notes)
{
	struct utsname system;
	char boot[BOOT_ID_BYTES];

	read_small_file(BOOT_ID_PATH, boot, sizeof(boot));
	return NOTE_ADD(notes, arg_string("host", uname(&system) ? "" : system.nodename),
			arg_string("boot", boot), arg_unsigned("clock_id", identity_clock(boot)));
}

static int add_command(struct buffer *notes, char command[ARG_TEXT_MAX_BYTES])
{
	size_t size = read_small_file("/proc/self/cmdline", command, ARG_TEXT_MAX_BYTES);
	int error = size ? 0 : note_add(notes, arg_string("arg", program_invocation_name));

	for (size_t at = 0; at < size && !error; at += strlen(command + at) + 1)
		error = note_add(notes, arg_string("arg", command + at));
	return error;
}

/* Whether our _exit() comes before the C library's. */
static bool sees_immediate_exit(void)
{
	const struct link_map *map = _r_debug.r_map;

	while (map && map->l_ld != _DYNAMIC && !strstr(map->l_name, "/libc.so"))
		map = map->l_next;
	return map && map->l_ld == _DYNAMIC;
}

int notes_add_process(struct trace_file *file, const struct pool *pool)
{
	const struct settings *settings = &file->facts->settings;
	int error = TRACE_FILE_NOTE(
		file, "process", arg_unsigned("parent", (uint64_t)getppid()),
		arg_unsigned("family", origin.family), arg_unsigned("birth", identity_birth(0).number),
		arg_string("clock", file->facts->ticks_from_counter ? "counter" : "monotonic"),
		arg_string("rings", pool->error ? "" : pool->file.path),
		arg_string("mode", settings_want_flight(settings) ? "flight" : "stream"),
		arg_unsigned("sees_exit", sees_immediate_exit()),
		arg_unsigned("forked", fork_made_this_process()));

	if (LOADED_LATE && !error)
		error = NOTE_ADD(&file->notes, arg_unsigned("late", 1));
	return error ?: add_machine(&file->notes) ?: add_job(&file->notes, settings->run_id) ?: add_rank(&file->notes) ?: add_command(&file->notes, file->note_text);
}

static void note_world(struct trace_file *file)
{
	int32_t rank;
	int32_t size;

	if (rank_take_world(&rank, &size) &&
	    !TRACE_FILE_NOTE(file, "world", arg_signed("rank", rank), arg_signed("world_size", size)))
		trace_file_write_notes(file);
}

void notes_update_rank(struct trace_file *file, bool at_exit)
{
	size_t size_before;

	note_world(file);
	size_before = file->notes.size;
	if (!rank_has_changed(at_exit))
		return;
	if (note_begin(&file->notes, "rank") || add_rank(&file->notes))
		file->notes.size = size_before;
	trace_file_write_notes(file);
}

static void note_change(struct window_change change, void *context)
{
	struct trace_file *file = context;

	if (file->pause_notes == PAUSE_NOTES_MAX)
		return;
	/* The rest of the capture counts as a pause, since it may hold some. */
	if (++file->pause_notes == PAUSE_NOTES_MAX)
		change = (struct window_change){change.tick, 0, true};
	TRACE_FILE_NOTE(file, "pause", arg_unsigned("paused", change.paused), arg_unsigned("tid", change.tid),
			arg_unsigned("at_ns", tick_to_ns(&file->encoder->scale, change.tick)));
}

void notes_update_pauses(struct trace_file *file, struct window *window)
{
	uint32_t before = file->pause_notes;

	window_take_changes(window, note_change, file);
	if (file->pause_notes != before)
		trace_file_write_notes(file);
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

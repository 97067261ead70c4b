#include "runtime/identity.h"

#include "runtime/capture.h"
#include "runtime/origin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
	FIELDS_TO_START_TIME = 20, /* in /proc/self/stat, after the name */
	PID_BITS = 22
};

static bool number_from(const char *variable, uint64_t *number)
{
	const char *text = origin_getenv(variable);

	return text && parse_count(span_of(text), number) && *number <= INT32_MAX;
}

struct rank identity_rank(void)
{
	/* Most specific first: torchrun under srun has a rank from each. */
	static const char launchers[][2][24] = {{"RANK", "WORLD_SIZE"},
						{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
						{"PMI_RANK", "PMI_SIZE"},
						{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
						{"SLURM_PROCID", "SLURM_NTASKS"}};
	struct rank rank = {0};

	for (size_t i = 0; i < COUNT_OF(launchers) && !rank.known; i++) {
		rank.known = number_from(launchers[i][0], &rank.number);
		if (rank.known && !number_from(launchers[i][1], &rank.world_size))
			rank.world_size = 0;
	}
	return rank;
}

pid_t identity_tid(void)
{
	clockid_t clock;

	/* The kernel's name for a thread's CPU clock is its inverted id above three flag bits. */
	return pthread_getcpuclockid(pthread_self(), &clock) ? gettid() : ~(clock >> 3);
}

bool identity_under_tracectl(void)
{
	return !strncmp(capture.settings.run_id, RECORD_RUN_PREFIX, strlen(RECORD_RUN_PREFIX));
}

void identity_file_name(char name[IDENTITY_NAME_BYTES])
{
	struct utsname system = {0};

	uname(&system);
	snprintf(name, IDENTITY_NAME_BYTES, "%.32s-%.48s-%d-%012llx", program_invocation_short_name,
		 system.nodename, (int)capture.pid, (unsigned long long)(capture.id >> 16));
	for (char *c = name; *c; c++)
		if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.", *c) ||
		    (c == name && strchr("-.", *c)))
			*c = '_';
}

static void launcher_job(char *job, size_t capacity)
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
			return;
		}
	}
}

static bool note_command(struct buffer *notes)
{
	static char command[ARG_TEXT_MAX_BYTES];
	size_t size = read_small_file("/proc/self/cmdline", command, sizeof(command));
	bool done = size || !note_add(notes, arg_string("arg", program_invocation_name));

	for (size_t at = 0; at < size; at += strlen(command + at) + 1)
		done = done && !note_add(notes, arg_string("arg", command + at));
	return done;
}

/* The start time and the pid as /proc sees it: kept by exec, but not shared by two containers' pid 1. */
static uint64_t birth(void)
{
	static char status[1024];
	const char *field =
		read_small_file("/proc/self/stat", status, sizeof(status)) ? strrchr(status, ')') : NULL;

	for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');
	return field ? (uint64_t)strtoull(field, NULL, 10) << PID_BITS | strtoull(status, NULL, 10) : 0;
}

bool identity_note(struct buffer *notes)
{
	struct rank rank = identity_rank();
	struct utsname system = {0};
	char job[SETTING_NAME_BYTES] = "";

	uname(&system);
	launcher_job(job, sizeof(job));
	return !note_begin(notes, "process") && !note_add(notes, arg_string("host", system.nodename)) &&
	       !note_add(notes, arg_unsigned("parent", (uint64_t)getppid())) &&
	       !note_add(notes, arg_unsigned("family", origin.family)) &&
	       !note_add(notes, arg_unsigned("birth", birth())) &&
	       !note_add(notes,
			 arg_string("run", capture.settings.run_id[0] ? capture.settings.run_id : job)) &&
	       !note_add(notes, arg_signed("rank", rank.known ? (int64_t)rank.number : -1)) &&
	       !note_add(notes, arg_unsigned("world_size", rank.world_size)) &&
	       !note_add(notes, arg_string("clock", capture.clock.is_counter ? "counter" : "monotonic")) &&
	       !note_add(notes, arg_string("rings", capture.pool.error ? "" : capture.pool.file.path)) &&
	       !note_add(notes,
			 arg_string("mode", settings_want_flight(&capture.settings) ? "flight" : "stream")) &&
	       note_command(notes);
}

/* tracectl compare */
#include "analysis/cli/comparing.h"
#include "analysis/cli/environment.h"
#include "analysis/cli/launch.h"
#include "analysis/cli/out_pattern.h"
#include "analysis/model/events.h"
#include "common/parse.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RUNS_BY_DEFAULT = 20,
	LOG_TAIL_BYTES = 2000,
	LOG_TAIL_LINES = 10
};

struct experiment {
	const struct invocation *invocation;
	const char *commands[SIDES];
	char *directory;
	unsigned short coin[3];
	struct changes changes;
};

static int make_directories(const char *path)
{
	SCOPED char *copy = text_format("%s/", path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(copy, 0777) && errno != EEXIST)
			return fail("cannot make the directory %s: %m", copy);
	}
	return 0;
}

/* The output directory itself, or 2, 3 and so on inside it if earlier comparisons are there. */
static char *fresh_directory(void)
{
	SCOPED char *top = out_pattern_directory(out_pattern_setting());

	for (unsigned number = 1;; number++) {
		SCOPED char *directory = number > 1 ? text_format("%s/%u", top, number) : text_copy(top);
		SCOPED char *base = text_format("%s/base", directory);
		SCOPED char *new = text_format("%s/new", directory);

		if (make_directories(directory))
			return NULL;
		if (!access(new, F_OK))
			continue;
		if (!mkdir(base, 0777))
			return text_copy(directory);
		if (errno != EEXIST) {
			complain("cannot make the directory %s: %m", base);
			return NULL;
		}
	}
}

static void show_log_tail(FILE *log, const char *path)
{
	char text[LOG_TAIL_BYTES + 1];
	char *lines[LOG_TAIL_LINES];
	size_t count = 0;

	if (fseek(log, -LOG_TAIL_BYTES, SEEK_END))
		fseek(log, 0, SEEK_SET);
	text[fread(text, 1, LOG_TAIL_BYTES, log)] = '\0';
	for (char *line = strtok(text, "\r\n"); line; line = strtok(NULL, "\r\n"))
		lines[count++ % LOG_TAIL_LINES] = line;
	if (count)
		complain("%s ends with:", path);
	for (size_t i = count > LOG_TAIL_LINES ? count - LOG_TAIL_LINES : 0; i < count; i++)
		complain("| %s", lines[i % LOG_TAIL_LINES]);
}

static char *failure_of(const struct launch *launch)
{
	int status = launch->wait_status;
	SCOPED char *ending = bad_ending(WIFSIGNALED(status) ? WTERMSIG(status) : 0, WEXITSTATUS(status));

	if (ending)
		return text_format("the command %s", ending);
	return launch->reader ? NULL : text_copy("nothing was recorded; `tracectl inspect PROGRAM` says why");
}

/*
 * A shell that stays around a lone program hides that the status is the program's, so its _exit would look
 * like a worker's death. A first word with a slash is sure to be a program.
 */
static char *shell_line(const char *command)
{
	const char *start = command + strspn(command, " \t");
	bool is_lone_program = start[strcspn(start, "/=<> \t")] == '/' && !strpbrk(start, ";&|(\n");

	return text_format("%s%s", is_lone_program ? "exec " : "", command);
}

/* Gives -1, the status to end with after an interruption, or 0. An unusable run breaks the comparison. */
static int run_once(struct experiment *experiment, struct measurements *measurements, enum side side,
		    const char *directory, struct batch_place place)
{
	SCOPED char *line = shell_line(experiment->commands[side]);
	char *argv[] = {"/bin/sh", "-c", line, NULL};
	SCOPED char *log_path = text_format("%s/output.log", directory);
	SCOPED char *pattern = out_pattern_literal(directory);
	SCOPED char *reason = NULL;
	struct launch launch = {.place = place};
	int status;

	if (make_directories(directory))
		return -1;
	launch.log = fopen(log_path, "a+e");
	if (!launch.log)
		return fail("cannot write %s: %m", log_path);
	status = launch_run(&launch, argv, pattern) ?: launch_end_if_interrupted(&launch);
	if (!status)
		reason = failure_of(&launch)
				 ?: comparing_read(measurements, side, directory, experiment->invocation);
	if (reason) {
		show_log_tail(launch.log, log_path);
		experiment->changes.broken =
			text_format("%s run in %s: %s", side_name(side), directory, reason);
	}
	fclose(launch.log);
	launch_free(&launch);
	return status;
}

static int run_pairs(struct experiment *experiment, struct measurements *measurements, uint64_t pairs,
		     bool warm_up)
{
	struct batch_place place = {.runs = pairs};
	int status = launch_random(&place.batch);

	for (place.number = 1; place.number <= pairs && !status && !experiment->changes.broken;
	     place.number++) {
		bool new_first = erand48(experiment->coin) < 0.5;

		launch_show_progress(warm_up ? "warm-up pair" : "pair", place);
		for (int turn = 0; turn < SIDES && !status && !experiment->changes.broken; turn++) {
			enum side side = turn != new_first ? SIDE_NEW : SIDE_BASE;
			SCOPED char *directory =
				text_format("%s/%s%s/%04" PRIu64, experiment->directory,
					    warm_up ? "warm-up/" : "", side_name(side), place.number);

			status = run_once(experiment, measurements, side, directory, place);
		}
	}
	return status;
}

static int conduct(struct experiment *experiment, uint64_t warm_ups, uint64_t pairs, uint64_t seed)
{
	struct measurements discarded = experiment->changes.measurements;
	int status;

	if (environment_prepare(experiment->invocation) || !(experiment->directory = fresh_directory()))
		return -1;
	complain("keeping the runs in %s/base and %s/new; --seed %" PRIu64 " repeats their order",
		 experiment->directory, experiment->directory, seed);
	for (size_t i = 0; i < COUNT_OF(experiment->coin); i++)
		experiment->coin[i] = (uint16_t)(seed >> 16 * i);
	status = run_pairs(experiment, &discarded, warm_ups, true);
	measurements_free(&discarded);
	return status ?: run_pairs(experiment, &experiment->changes.measurements, pairs, false);
}

static int execute(struct invocation *invocation)
{
	struct experiment experiment = {invocation, .commands = {option_text(invocation, "base") ?: "",
								 option_text(invocation, "new") ?: ""}};
	uint64_t pairs = option_number(invocation, "runs", RUNS_BY_DEFAULT);
	uint64_t warm_ups = option_number(invocation, "warmup", 1);
	uint64_t random;
	int status;

	if (launch_check_runs("runs", pairs, 1) || launch_check_runs("warmup", warm_ups, 0) ||
	    launch_random(&random))
		return -1;
	if (invocation->operand_count)
		return fail("compare does not expect '%s': quote each command, as in --new './app --batch 8'",
			    invocation->operands[0]);
	if (!span_of(experiment.commands[SIDE_BASE]).size || !span_of(experiment.commands[SIDE_NEW]).size)
		return fail("compare needs two commands: tracectl compare --base ./old-app --new ./app");
	status = comparing_begin(&experiment.changes, invocation)
		?: conduct(&experiment, warm_ups, pairs, option_number(invocation, "seed", (uint32_t)random))
		?: comparing_finish(&experiment.changes, invocation);
	changes_free(&experiment.changes);
	free(experiment.directory);
	return status;
}

const struct command command_compare = {
	.name = "compare",
	.usage = "--base CMD --new CMD [-o DIR] [OPTION]...",
	.summary = "run two commands in pairs, and fail if a range became slower",
	.examples =
		"  tracectl compare --base 'main/app --batch 8' --new 'branch/app --batch 8'\n"
		"  tracectl compare --base ./old --new ./new --name decode --metric median,p99 --format md\n",
	.options =
		(const struct option_spec[]){
			{"base", 0, "CMD", "the shell command to compare against"},
			{"new", 0, "CMD", "the shell command to be judged"},
			{"runs", 0, "N", "pairs of runs; 20 by default"},
			{"warmup", 0, "N", "pairs before those, which do not count; 1 by default"},
			{"seed", 0, "N", "for the order within the pairs; random by default"},
			COMPARING_OPTIONS,
			{0}},
	.groups = TAKES_SETTINGS | TAKES_FILTERS,
	.execute = execute,
};

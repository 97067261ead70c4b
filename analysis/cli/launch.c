#include "analysis/cli/launch.h"

#include "analysis/cli/out_pattern.h"
#include "analysis/reader/append.h"
#include "analysis/reader/selection.h"
#include "common/launchers.h"
#include "common/settings.h"
#include "format/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	NOT_EXECUTABLE = 126,
	NOT_FOUND = 127,
	RUNS_MAX = 1000,
	GRACE_MS = 2000,
	POLL_MS = 10
};

int launch_random(uint64_t *random)
{
	return getrandom(random, sizeof(*random), 0) < 0 ? fail("cannot get a random number: %m") : 0;
}

/* Under a launcher, each rank's Nth run belongs with the others' Nth. */
static char *new_name(struct batch_place place)
{
	uint64_t random;

	if (launch_random(&random))
		return NULL;
	if (place.batch)
		return text_format(RECORD_RUN_PREFIX "%016" PRIx64 "-%" PRIu64, random, place.number);
	return text_format(RECORD_RUN_PREFIX "%016" PRIx64, random);
}

static char *new_run_id(const struct launch *launch)
{
	struct span id = span_of(getenv(SETTING_PREFIX "RUN_ID") ?: "");

	if (!id.size || !strncmp(id.text, RECORD_RUN_PREFIX, strlen(RECORD_RUN_PREFIX)))
		return text_copy(launch->name);
	if (launch->place.runs > 1)
		return text_format("%.*s-%" PRIu64, (int)id.size, id.text, launch->place.number);
	return text_format("%.*s", (int)id.size, id.text);
}

/* In a session of its own, a signal can be passed to all that a shell command starts. */
static bool try_detach(FILE *log)
{
	return setsid() >= 0 && freopen("/dev/null", "r", stdin) && dup2(fileno(log), STDOUT_FILENO) >= 0 &&
	       dup2(fileno(log), STDERR_FILENO) >= 0;
}

static _Noreturn void become_command(const struct launch *launch, char *const *argv, const char *pattern,
				     int failures)
{
	int error;

	setenv(SETTING_PREFIX "OUT", pattern, 1);
	setenv(SETTING_PREFIX "RUN_ID", launch->run_id, 1);
	setenv(RECORD_VARIABLE, launch->name, 1);
	if (!launch->log || try_detach(launch->log))
		execvp(argv[0], argv);
	error = errno;
	_exit(write(failures, &error, sizeof(error)) > 0 && error == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

static bool asks_to_end(int number)
{
	struct sigaction action;

	return (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
	       !sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN;
}

/* The shell may end before what it started, which nothing else could then interrupt. */
static void end_group(struct launch *launch, pid_t leader)
{
	kill(-leader, launch->interruption);
	for (int ms = 0; ms < GRACE_MS && !kill(-leader, 0); ms += POLL_MS) {
		waitpid(leader, &launch->wait_status, WNOHANG);
		usleep(POLL_MS * 1000);
	}
	kill(-leader, SIGKILL);
	waitpid(leader, &launch->wait_status, 0);
}

static void wait_passing_signals(struct launch *launch, pid_t child, const sigset_t *watched)
{
	while (waitpid(child, &launch->wait_status, WNOHANG) != child) {
		siginfo_t info;
		int number = sigwaitinfo(watched, &info);

		if (number < 0 || number == SIGCHLD || info.si_pid == child)
			continue;
		if (asks_to_end(number))
			launch->interruption = number;
		if (launch->log && launch->interruption) {
			end_group(launch, child);
			return;
		}
		/* What the terminal sends has reached the whole foreground group already. */
		if (info.si_code != SI_KERNEL || number == SIGHUP)
			kill(child, number);
	}
}

static int run_and_wait(struct launch *launch, char *const *argv, const char *pattern)
{
	static const int passed[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
				     SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
	void (*child_handler)(int) = signal(SIGCHLD, SIG_DFL);
	SCOPED char *full_pattern = out_pattern_absolute(pattern);
	sigset_t watched;
	sigset_t original;
	int failures[2];
	pid_t child;
	int error;

	sigemptyset(&watched);
	for (size_t i = 0; i < COUNT_OF(passed); i++)
		sigaddset(&watched, passed[i]);
	sigprocmask(SIG_BLOCK, &watched, &original);
	fflush(NULL);
	if (pipe2(failures, O_CLOEXEC) || (child = fork()) < 0)
		return fail("cannot start %s: %m", argv[0]);
	if (!child) {
		signal(SIGCHLD, child_handler);
		sigprocmask(SIG_SETMASK, &original, NULL);
		become_command(launch, argv, full_pattern, failures[1]);
	}
	close(failures[1]);
	launch->started = read(failures[0], &error, sizeof(error)) != sizeof(error);
	if (!launch->started)
		complain("cannot run %s: %s", argv[0], strerror(error));
	close(failures[0]);
	wait_passing_signals(launch, child, &watched);
	sigprocmask(SIG_SETMASK, &original, NULL);
	return 0;
}

static bool is_one_rank(void)
{
	struct launch_numbers numbers;
	struct rank rank;

	launch_numbers_clear(&numbers);
	launch_numbers_take_all(&numbers, environ);
	rank = launcher_rank(&numbers, launcher_from(&numbers, VARIABLE_RANK));
	return rank.number >= 0 && !rank.nominal;
}

static struct libtrace_reader *complete_traces(const struct launch *launch)
{
	struct libtrace_reader *reader = reader_for(&(struct invocation){0}, NULL);
	int status = launch->wait_status;
	struct buffer notes = {0};

	reader_keep_recording(reader, (struct recording){launch->name, launch->run_id, is_one_rank()});
	if (libtrace_open(reader, (const char *const *)&launch->directory, 1)) {
		libtrace_reader_free(reader);
		return NULL;
	}
	if (note_begin(&notes, "run") ||
	    note_add(&notes, arg_signed("exit_code", WIFEXITED(status) ? WEXITSTATUS(status) : 0)) ||
	    note_add(&notes, arg_signed("exit_signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0)))
		on_out_of_memory();
	provenance_note(&notes, launch->place);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		if (trace_append_rings(reader, i, &notes))
			warn("%s", libtrace_error(reader));
	signal(SIGXFSZ, SIG_DFL);
	buffer_free(&notes);
	return reader;
}

int launch_run(struct launch *launch, char *const *argv, const char *pattern)
{
	launch->name = new_name(launch->place);
	launch->run_id = launch->name ? new_run_id(launch) : NULL;
	launch->directory = out_pattern_directory(pattern);
	launch->reader = NULL;
	if (!launch->run_id || run_and_wait(launch, argv, pattern))
		return -1;
	launch->reader = launch->started ? complete_traces(launch) : NULL;
	return 0;
}

void launch_free(struct launch *launch)
{
	libtrace_reader_free(launch->reader);
	free(launch->name);
	free(launch->run_id);
	free(launch->directory);
}

static int end_by(int number)
{
	sigset_t only;

	/* Our core would replace the command's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return 128 + number;
}

int launch_exit_status(const struct launch *launch)
{
	int status = launch->wait_status;

	return WIFEXITED(status) ? WEXITSTATUS(status) : end_by(WTERMSIG(status));
}

int launch_end_if_interrupted(const struct launch *launch)
{
	return launch->interruption ? end_by(launch->interruption) : 0;
}

int launch_check_runs(const char *option, uint64_t count, uint64_t least)
{
	if (count < least || count > RUNS_MAX)
		return fail("--%s takes a number from %" PRIu64 " to %d", option, least, RUNS_MAX);
	return 0;
}

void launch_show_progress(const char *what, struct batch_place place)
{
	complain("%s %" PRIu64 " of %" PRIu64, what, place.number, place.runs);
}

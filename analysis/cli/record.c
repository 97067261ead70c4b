/* tracectl record */
#include "analysis/cli/environment.h"
#include "analysis/cli/launch.h"
#include "analysis/cli/out_pattern.h"
#include "analysis/questions/inspect/inspection.h"
#include "analysis/questions/report/report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
	SUMMARY_ROWS = 10
};

/* A path as one word that a shell, and then our own options, leave alone. The caller frees it. */
static char *shell_word(const char *path)
{
	char *word = allocate(4 * strlen(path) + sizeof("'./'"), 1);
	char *at = stpcpy(word, path[0] == '-' ? "'./" : "'");

	for (; *path; path++)
		at = *path == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, path, 1);
	*at = '\'';
	return word;
}

static void summarise(const struct launch *launch, struct libtrace_reader *reader)
{
	struct page page = {.out = stderr, .started = true};
	char *directory = shell_word(launch->directory);
	struct report report;

	/* A summary that nobody reads must not change how we end. */
	signal(SIGPIPE, SIG_IGN);
	report_make(&report, reader, METRIC_TOTAL, SUMMARY_ROWS);
	report.counters.count = 0;
	report_write_page(&report, &page);
	page_sentence(&page, "Next: tracectl report %s --last", directory);
	free(directory);
	report_free(&report);
}

static void diagnose(const struct launch *launch, const char *command)
{
	struct inspection inspection;
	char *verdict;

	inspection_make(&inspection, command);
	verdict = inspection_verdict(&inspection);
	warn("nothing was recorded in %s: %s", launch->directory, verdict);
	free(verdict);
	inspection_free(&inspection);
}

/* Whether another run may follow. */
static bool record_once(struct launch *launch, const struct invocation *invocation)
{
	bool quiet = option_text(invocation, "quiet");
	struct libtrace_reader *reader;
	bool goes_on;

	if (launch->place.runs > 1 && !quiet)
		launch_show_progress("run", launch->place);
	launch_run(launch, invocation->operands, out_pattern_setting());
	reader = launch->started ? launch_complete(launch) : NULL;
	goes_on = reader && !launch->wait_status && launch->place.number < launch->place.runs;
	if (goes_on)
		launch_end_if_interrupted(launch);
	else if (reader && !quiet)
		summarise(launch, reader);
	else if (!reader && launch->started)
		diagnose(launch, invocation->operands[0]);
	libtrace_reader_free(reader);
	launch_free(launch);
	return goes_on;
}

static int run(const struct invocation *invocation)
{
	struct launch launch = {.place = {.number = 1, .runs = launch_run_count(invocation, "runs", 1, 1)}};

	if (!invocation->operand_count)
		fail("record needs a command: tracectl record -- ./app");
	launch.place.batch = launch.place.runs > 1 ? launch_random() : 0;
	environment_prepare(invocation);
	while (record_once(&launch, invocation))
		launch.place.number++;
	return launch_exit_status(&launch);
}

const struct command command_record = {
	.name = "record",
	.usage = "[-o DIR] [OPTION]... -- CMD [ARG]...",
	.summary = "run a command traced, summarise it on stderr, and end as it did",
	.examples = "  tracectl record -- ./app --batch 8\n"
		    "  tracectl record --runs 20 -o before -- ./app\n"
		    "  tracectl record -o 'traces/%h' -- mpirun -n 4 ./solver\n",
	.options = (const struct option_spec[]){{"quiet", 'q', NULL, "print no summary"},
						{"runs", 0, "N",
						 "run it N times, for `tracectl diff`; stop if a run fails"},
						{0}},
	.groups = TAKES_SETTINGS | TAKES_COMMAND,
	.run = run,
};

#include "analysis/cli/progress.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

enum {
	QUIET_MS = 1000,
	REDRAW_MS = 100
};

static int64_t next_draw_ms;
static unsigned pass = 1;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Results that flow to the terminal or a pager must not be drawn over. A stream's first use orients it. */
static bool results_are_showing(void)
{
	struct stat status;

	return fwide(stdout, 0) && !fstat(STDOUT_FILENO, &status) && !S_ISREG(status.st_mode);
}

static void draw(uint64_t done, uint64_t total, void *unused)
{
	(void)unused;
	if (done == total) {
		pass++;
		say_in_passing(NULL);
		return;
	}
	if (now_ms() < next_draw_ms)
		return;
	next_draw_ms = now_ms() + REDRAW_MS;
	say_in_passing(
		results_are_showing()
			? NULL
			: short_format("reading, pass %u: %u%%", pass, (unsigned)(100 * done / total)).text);
}

void progress_follow(struct libtrace_reader *reader)
{
	next_draw_ms = now_ms() + QUIET_MS;
	if (isatty(STDERR_FILENO))
		libtrace_on_progress(reader, draw, NULL);
}

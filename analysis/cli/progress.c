#include "analysis/cli/progress.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"
#include "format/clock.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

enum {
	QUIET_NS = NS_PER_SECOND,
	REDRAW_NS = 100 * NS_PER_MS
};

static int64_t next_draw_ns;
static unsigned pass = 1;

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
	if (clock_ns(CLOCK_MONOTONIC) < next_draw_ns)
		return;
	next_draw_ns = clock_ns(CLOCK_MONOTONIC) + REDRAW_NS;
	say_in_passing(
		results_are_showing()
			? NULL
			: short_format("reading, pass %u: %u%%", pass, (unsigned)(100 * done / total)).text);
}

void progress_follow(struct libtrace_reader *reader)
{
	next_draw_ns = clock_ns(CLOCK_MONOTONIC) + QUIET_NS;
	if (isatty(STDERR_FILENO))
		libtrace_on_progress(reader, draw, NULL);
}

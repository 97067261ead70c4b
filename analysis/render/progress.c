#include "analysis/render/progress.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

enum {
	QUIET_MS = 1000,
	REDRAW_MS = 100
};

#define ERASE_LINE "\r\033[K"

static atomic_bool shown;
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

void progress_erase(void)
{
	if (atomic_exchange(&shown, false))
		fputs(ERASE_LINE, stderr);
}

static void draw(uint64_t done, uint64_t total, void *unused)
{
	(void)unused;
	if (done == total) {
		pass++;
		progress_erase();
		return;
	}
	if (now_ms() < next_draw_ms)
		return;
	next_draw_ms = now_ms() + REDRAW_MS;
	if (results_are_showing()) {
		progress_erase();
		return;
	}
	fprintf(stderr, ERASE_LINE "tracectl: reading, pass %u: %u%%\r", pass,
		(unsigned)(100 * done / total));
	atomic_store(&shown, true);
}

void progress_follow(struct libtrace_reader *reader)
{
	next_draw_ms = now_ms() + QUIET_MS;
	if (isatty(STDERR_FILENO))
		libtrace_on_progress(reader, draw, NULL);
}

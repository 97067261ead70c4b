/* tracectl top */
#include "analysis/cli/command.h"
#include "analysis/cli/screen.h"
#include "analysis/questions/top/live.h"
#include "format/clock.h"

#include <stdlib.h>
#include <unistd.h>

enum {
	REFRESH_MS = 1000
};

struct watch {
	const struct invocation *invocation;
	uint64_t window_ns;
	enum metric order;
	struct live_view view;
};

static void forget(struct watch *watch)
{
	report_free(&watch->view.report);
	libtrace_reader_free(watch->view.report.reader);
}

/* Opening afresh finds new processes too. Warnings would tear the screen; the head counts the damage. */
static void refresh(struct watch *watch)
{
	const struct invocation *invocation = watch->invocation;
	struct libtrace_reader *reader = reader_for(invocation);

	libtrace_on_warning(reader, NULL, NULL);
	if (libtrace_open(reader, (const char *const *)invocation->operands, invocation->operand_count)) {
		screen_leave();
		fail("%s", libtrace_error(reader));
	}
	forget(watch);
	live_view_make(&watch->view, reader, watch->window_ns, watch->order);
}

static void draw(const struct live_view *view)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		fail("out of memory");
	live_view_write(view, out, screen_rows());
	if (fclose(out))
		fail("out of memory");
	screen_show(text);
	free(text);
}

/* Until the user quits or the capture ends. */
static void follow(struct watch *watch)
{
	enum screen_event event = SCREEN_REDRAW;

	screen_enter();
	while (event != SCREEN_QUIT && watch->view.running) {
		draw(&watch->view);
		event = screen_wait(REFRESH_MS);
		if (event == SCREEN_TIMEOUT)
			refresh(watch);
	}
	screen_leave();
}

static int run(const struct invocation *invocation)
{
	struct watch watch = {.invocation = invocation,
			      .window_ns = option_duration(invocation, "window", 5ULL * NS_PER_SECOND),
			      .order = option_text(invocation, "sort") ? option_choice(invocation, "sort")
								       : METRIC_TOTAL};
	bool once = option_text(invocation, "once") || !isatty(STDOUT_FILENO);

	if (!watch.window_ns)
		fail("--window must be longer than 0s");
	if (option_text(invocation, "from") || option_text(invocation, "to"))
		fail("top shows the last seconds: give --window, not --from or --to");
	live_view_make(&watch.view, open_operands(invocation, 0), watch.window_ns, watch.order);
	if (!once && watch.view.running)
		follow(&watch);
	if (once || !watch.view.running)
		live_view_write(&watch.view, stdout, SIZE_MAX);
	forget(&watch);
	return STATUS_DONE;
}

const struct command command_top = {
	.name = "top",
	.usage = "PATH... [OPTION]...",
	.summary = "watch a running program's rates, latencies and open ranges; q quits",
	.examples = "  tracectl top libtrace-out\n"
		    "  tracectl top libtrace-out --window 30s --sort p99\n",
	.options =
		(const struct option_spec[]){
			{"window", 0, "TIME", "how far to look back (5s)"},
			{"sort", 0, "count|total|self|min|p50|p90|p99|max|name", "total by default"},
			{"once", 0, NULL, "print one frame, as when stdout is no terminal"},
			{0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

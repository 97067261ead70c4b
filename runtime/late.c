#include "runtime/late.h"

#include "runtime/collection.h"
#include "runtime/say.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	LINES_KEPT = 16,
	VISITOR_PATIENCE_MS = 5000
};

static char **given;
static struct capture *running;

/* A thread may be amid a fast path as a capture ends, so its ring is kept until it has another or is gone. */
static struct {
	pid_t pid;
	struct buffer captures; /* their addresses */
} ended;

enum line_state {
	LINE_FREE,
	LINE_FILLING,
	LINE_WHOLE
};

static struct kept_line {
	_Atomic uint32_t state;
	char text[SAID_LINE_BYTES];
} lines[LINES_KEPT];

void late_configure(char **settings)
{
	given = settings;
}

char **late_settings(void)
{
	return given;
}

static bool try_free(struct capture *capture)
{
	if (capture->ring_set.collector && !collection_try_free(capture->ring_set.collector))
		return false;
	pool_unmap(&capture->pool);
	munmap(capture, sizeof(*capture));
	return true;
}

static void free_ended(void)
{
	void **captures = (void **)ended.captures.bytes;
	size_t kept = 0;

	/* A forked child lacks their rings, and may have put something else in those places. */
	if (ended.pid != getpid())
		ended.captures.size = 0;
	ended.pid = getpid();
	for (size_t i = 0; i < ended.captures.size / sizeof(*captures); i++)
		if (!try_free(captures[i]))
			captures[kept++] = captures[i];
	ended.captures.size = kept * sizeof(*captures);
}

/* The latest stays until the next has ended, since runtime/capture.c still points to it. */
static void retire(struct capture *capture)
{
	struct collector *collector = capture->ring_set.collector;

	if (collector && !collection_try_retire(collector))
		return;
	held_close(&capture->pool.file);
	free_ended();
	buffer_append(&ended.captures, (const void *)&capture, sizeof(void *));
}

static void leave_generation(void)
{
	given = NULL;
	capture_facts.settings.categories = 0;
	atomic_store(&epoch_page.generation, 0);
}

bool late_begin(void)
{
	struct capture *capture = capture_start_anew();

	running = capture_get();
	if (running)
		return true;
	if (capture)
		retire(capture);
	leave_generation();
	return false;
}

/* Pairs with thread_set_busy(). */
static bool await_visitors(void)
{
	for (int ms = 0; ms < VISITOR_PATIENCE_MS && atomic_load(&epoch_page.visitors); ms++)
		nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
	return !atomic_load(&epoch_page.visitors);
}

void late_end(void)
{
	struct capture *capture = running;
	bool is_deserted;

	running = NULL;
	if (!capture)
		return;
	if (capture_facts.pid != getpid())
		return leave_generation();
	atomic_store(&epoch_page.state, CAPTURE_CLOSED);
	epoch_renew();
	is_deserted = await_visitors();
	collection_close(capture->ring_set.collector, 0);
	if (is_deserted)
		retire(capture);
	leave_generation();
}

void late_keep_line(const char *line, size_t size)
{
	for (struct kept_line *kept = lines; kept < lines + LINES_KEPT; kept++) {
		if (!atomic_compare_exchange_strong(&kept->state, &(uint32_t){LINE_FREE}, LINE_FILLING))
			continue;
		memcpy(kept->text, line, size - 1);
		kept->text[size - 1] = '\0';
		/* Pairs with late_take_line(). */
		atomic_store(&kept->state, LINE_WHOLE);
		return;
	}
}

bool late_take_line(char *line, size_t capacity)
{
	for (struct kept_line *kept = lines; kept < lines + LINES_KEPT; kept++) {
		if (atomic_load(&kept->state) != LINE_WHOLE)
			continue;
		snprintf(line, capacity, "%s", kept->text);
		atomic_store(&kept->state, LINE_FREE);
		return true;
	}
	return false;
}

/*
 * The life of a capture. The first thread to make a traced call starts it, and others wait for that. It ends
 * in the last exit handler. A forked child inherits a copy that it must not use: its epoch page is zeroed, so
 * its first traced call starts a capture of its own. The copy stays mapped, for a call that a signal handler
 * interrupted in order to fork.
 */
#include "runtime/capture.h"

#include "runtime/collection.h"
#include "runtime/configure.h"
#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/origin.h"
#include "runtime/say.h"
#include "runtime/test_point.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

struct epoch_page epoch_page;
struct capture_facts capture_facts;
static struct capture *capture;

/* These outlive a fork: a child's epochs must differ from any that its first thread remembers. */
static _Atomic uint32_t last_epoch;
static atomic_bool exit_reached TOUCHED_AT_LOAD;
static _Atomic int exit_status TOUCHED_AT_LOAD;

void epoch_renew(void)
{
	/* Pairs with pause_before(): whoever sees this epoch sees what changed before it. */
	atomic_store(&epoch_page.epoch, atomic_fetch_add(&last_epoch, 1) + 1);
}

static bool capture_is_open(void)
{
	uint32_t state = atomic_load(&epoch_page.state);

	return state == CAPTURE_ON || (state == CAPTURE_CLOSED && !LOADED_LATE);
}

void capture_count_dropped(uint64_t records)
{
	if (capture_is_open())
		atomic_fetch_add_explicit(&capture->pool.page->dropped, records, memory_order_relaxed);
	else if (!LOADED_LATE)
		atomic_fetch_add_explicit(&epoch_page.dropped_early, (uint32_t)records, memory_order_relaxed);
}

void capture_note_immediate_exit(int status)
{
	uint32_t word;

	/* A child of vfork() has its parent's page. */
	if (!capture_is_open() || capture_facts.pid != getpid())
		return;
	word = (uint32_t)identity_tid() << EXIT_STATUS_BITS | (status & EXIT_STATUS_MASK);
	/* Of several threads we cannot know which the kernel hears first, so a failure is never replaced. */
	if (!(atomic_load(&capture->pool.page->immediate_exit) & EXIT_STATUS_MASK))
		atomic_store(&capture->pool.page->immediate_exit, word);
}

static void close_inherited_files(void)
{
	if (!capture)
		return;
	held_close(&capture->pool.file);
	if (capture->ring_set.collector)
		collection_close_files(capture->ring_set.collector);
}

void capture_follow_fork(void)
{
	/* An earlier fork handler has made a traced call, when it was too soon to start a thread. */
	if (atomic_load(&epoch_page.state) != CAPTURE_NEW && capture_facts.pid == getpid()) {
		if (capture_is_open())
			collection_start_thread(capture->ring_set.collector);
		return;
	}
	close_inherited_files();
	/* For kernels and emulators that do not wipe the epoch page. */
	memset(&epoch_page, 0, sizeof(epoch_page));
}

static uint64_t new_capture_id(void)
{
	uint64_t id = 0;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = monotonic_ns() * 0x9e3779b97f4a7c15ULL + (uint64_t)getpid();
	return id | 1;
}

static int create_files(const struct settings *settings, char directory[PATH_BYTES])
{
	struct clock_triple first = clock_read_triple(capture_facts.ticks_from_counter);
	int error = configure_path(directory, settings->out) ?: make_directories(directory);
	char name[IDENTITY_NAME_BYTES];

	capture->generation = fork_generation();
	identity_file_name(name);
	/* The rings come first, so that a kill never leaves a trace whose rings are half made. */
	error = error ?: pool_create(&capture->pool, directory, name);
	if (error)
		return error;
	ring_set_init(&capture->ring_set, &capture->pool, settings->buffer_bytes);
	window_init(&capture->window, capture->pool.page, &settings->start, &settings->stop);
	TEST_POINT("start.rings_made");
	error = collection_open(capture, &capture_facts, directory, name, first);
	if (error)
		pool_remove_file(&capture->pool);
	return error;
}

/* The path as a shell wants it between apostrophes. */
static const char *within_quotes(const char *path)
{
	static char quoted[4 * PATH_BYTES];
	char *end = quoted;

	for (; *path; path++)
		if (*path == '\'')
			end = stpcpy(end, "'\\''");
		else
			*end++ = *path;
	*end = '\0';
	return quoted;
}

static int start(void)
{
	static char directory[PATH_BYTES];
	struct settings *settings = &capture_facts.settings;
	int error;

	origin_note();
	close_inherited_files();
	capture = memory_map(sizeof(*capture));
	capture_facts.id = new_capture_id();
	capture_facts.pid = getpid();
	configure_from_environment(settings);
	capture_facts.ticks_from_counter = !settings->monotonic_clock && clock_counter_is_trusted();
	TEST_POINT("start.configured");
	error = capture ? create_files(settings, directory) : -ENOMEM;
	if (error) {
		say_fault("cannot write to %s: %s; nothing is recorded", directory, fault_text(error));
		return error;
	}
	if (capture->pool.error)
		pool_report_memory_blocks(&capture->pool);
	if (!LOADED_LATE && strncmp(settings->run_id, RECORD_RUN_PREFIX, strlen(RECORD_RUN_PREFIX)) != 0 &&
	    isatty(STDERR_FILENO))
		say("recording to %s; next: tracectl report '%s'", directory, within_quotes(directory));
	return 0;
}

static void capture_close(void)
{
	if (atomic_load(&epoch_page.state) == CAPTURE_ON && capture_facts.pid == getpid())
		collection_close(capture->ring_set.collector, atomic_load(&exit_status));
}

/* False if another thread is at it. */
static bool start_once(void)
{
	struct undisturbed saved;
	bool first;

	if (!work_try_lock(&epoch_page.starting, &saved))
		return false;
	first = atomic_compare_exchange_strong(&epoch_page.state, &(uint32_t){CAPTURE_NEW}, CAPTURE_STARTING);
	if (first) {
		bool started;

		TEST_POINT("start.claimed");
		started = !start();
		epoch_renew();
		TEST_POINT("start.ready");
		/* Pairs with every load of the state: whoever sees ON sees the whole capture. */
		atomic_store(&epoch_page.state, started ? CAPTURE_ON : CAPTURE_OFF);
		TEST_POINT("start.published");
	}
	work_unlock(&epoch_page.starting, &saved);
	if (first && atomic_load(&exit_reached))
		capture_close();
	/* The program's own events may all be filtered out. */
	if (first && capture_is_open() && settings_want_counters(&capture_facts.settings))
		collection_start_thread(capture->ring_set.collector);
	return true;
}

static NOINLINE bool try_start(void)
{
	while (atomic_load(&epoch_page.state) <= CAPTURE_STARTING && !identity_is_vfork_child()) {
		if (!start_once() && !work_await_holder(&epoch_page.starting)) {
			say_fault("creating the trace is stuck; events are being dropped and counted");
			break;
		}
	}
	return capture_is_open();
}

struct capture *capture_get(void)
{
	return capture_is_open() || (!LOADED_LATE && try_start()) ? capture : NULL;
}

#if LOADED_LATE
struct capture *capture_start_anew(void)
{
	atomic_store(&epoch_page.fault_said, false);
	atomic_store(&epoch_page.state, CAPTURE_NEW);
	start_once();
	return capture;
}
#endif

static void at_last_exit_handler(int status, void *unused)
{
	(void)unused;
	atomic_store(&exit_status, status & 0xff);
	atomic_store(&exit_reached, true);
	TEST_POINT("exit.reached");
	capture_close();
}

/* A handler that is added now runs after the destructors of all libraries, which may still make calls. */
static __attribute__((destructor)) void schedule_close(void)
{
	if (on_exit(at_last_exit_handler, NULL))
		at_last_exit_handler(0, NULL);
}

/* The life of a capture: its start, its end at exit, and being forgotten by a forked child. */
#include "runtime/capture.h"

#include "collector/collector.h"
#include "collector/drain.h"
#include "runtime/configure.h"
#include "runtime/identity.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	WAKES_PER_RING = 5,
	START_PATIENCE_SECONDS = 2
};

struct epoch_page epoch_page;
struct capture capture;

/* These outlive a fork: a child's epochs must differ from any that its first thread remembers. */
static _Atomic uint32_t last_epoch;
static bool fork_handlers_set;
static bool capture_used; /* not part of the capture, which a fork can catch half cleared */
static atomic_bool exit_reached TOUCHED_AT_LOAD;

void epoch_renew(void)
{
	/* Pairs with the general path's load: whoever sees this epoch sees what changed before it. */
	atomic_store(&epoch_page.epoch, atomic_fetch_add(&last_epoch, 1) + 1);
}

static bool capture_is_open(void)
{
	uint32_t state = atomic_load(&epoch_page.state);

	return state == CAPTURE_ON || state == CAPTURE_CLOSED;
}

void capture_count_dropped(uint64_t records)
{
	if (capture_is_open())
		atomic_fetch_add_explicit(&capture.page->dropped, records, memory_order_relaxed);
	else
		atomic_fetch_add_explicit(&epoch_page.dropped_early, (uint32_t)records, memory_order_relaxed);
}

static __thread bool holds_modules_for_fork __attribute__((tls_model("initial-exec")));

/* A child of a fork that caught us listing modules would inherit the loader's lock, held. */
static void before_fork(void)
{
	holds_modules_for_fork = capture_is_open() && lock_within(&capture.modules.lock, NS_PER_SECOND);
}

static void after_fork_in_parent(void)
{
	if (holds_modules_for_fork)
		pthread_mutex_unlock(&capture.modules.lock);
}

static void close_inherited_files(void)
{
	held_close(&capture.file.held);
	held_close(&capture.flight.circle);
	held_close(&capture.pool.file);
	sampler_close_files(&capture.sampler);
}

static void after_fork_in_child(void)
{
	close_inherited_files();
	/* For kernels and emulators that do not wipe the epoch_page. */
	atomic_store(&epoch_page.epoch, 0);
	atomic_store(&epoch_page.state, CAPTURE_NEW);
	atomic_store(&epoch_page.dropped_early, 0);
	atomic_store(&epoch_page.fault_said, false);
}

static uint64_t new_capture_id(void)
{
	uint64_t id = 0;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = monotonic_ns() * 0x9e3779b97f4a7c15ULL + (uint64_t)getpid();
	return id | 1;
}

static void size_rings(void)
{
	uint64_t blocks = capture.settings.buffer_bytes / BLOCK_BYTES;

	capture.ring_blocks = blocks < 2 ? 2 : blocks > 1 << 16 ? 1 << 16 : (uint32_t)blocks;
	capture.wake_blocks = (capture.ring_blocks + WAKES_PER_RING - 1) / WAKES_PER_RING;
}

static int create_files(char *directory)
{
	char name[IDENTITY_NAME_BYTES];
	int error = make_directories(directory);

	identity_file_name(name);
	if (!error && !path_format(capture.file.held.path, "%s/%s" TRACE_SUFFIX, directory, name))
		error = -ENAMETOOLONG;
	/* The rings come first, so that a kill never leaves a trace whose rings are half made. */
	if (!error)
		error = pool_create(&capture.pool, directory, name);
	if (error)
		return error;
	capture.page = capture.pool.page;
	encoder_init(&capture.encoder, capture.page->channels);
	drain_publish_clock();
	error = trace_file_create(&capture.file);
	if (error) {
		pool_remove_file(&capture.pool);
		return error;
	}
	flight_start(&capture.flight, directory, name);
	trigger_start();
	return 0;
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

static bool start(void)
{
	static char directory[PATH_BYTES];
	int error;

	origin_note();
	/* Only a forked child has anything to forget, and forgetting touches every page. */
	if (capture_used) {
		close_inherited_files();
		capture = (struct capture){0};
	}
	capture_used = true;
	capture.id = new_capture_id();
	capture.pid = getpid();
	madvise(&epoch_page, sizeof(epoch_page), MADV_WIPEONFORK);
	configure_from_environment(&capture.settings);
	clock_start(&capture.clock, capture.settings.monotonic_clock);
	size_rings();
	error = configure_path(directory, capture.settings.out) ? create_files(directory) : -ENAMETOOLONG;
	if (error) {
		say_fault("cannot write to %s: %s; nothing is recorded", directory, fault_text(error));
		return false;
	}
	sampler_start(&capture.sampler);
	window_init();
	modules_note_new(&capture.modules);
	drain_publish_clock();
	if (capture.pool.error)
		pool_report_memory_blocks(&capture.pool);
	if (!identity_under_tracectl() && isatty(STDERR_FILENO))
		say("recording to %s; next: tracectl report '%s'", directory, within_quotes(directory));
	return true;
}

/* It runs on its parent's memory, and glibc still has the parent's thread id. */
static bool in_vfork_child(void)
{
	return identity_tid() != gettid();
}

static void start_once(void)
{
	struct undisturbed saved;
	uint32_t expected = CAPTURE_NEW;

	undisturbed_begin(&saved);
	if (atomic_compare_exchange_strong(&epoch_page.state, &expected, CAPTURE_STARTING)) {
		bool started = start();

		epoch_renew();
		/* Pairs with every load of the state: whoever sees ON sees the whole capture. */
		atomic_store(&epoch_page.state, started ? CAPTURE_ON : CAPTURE_OFF);
		futex_wake_all(&epoch_page.state);
		if (started && !fork_handlers_set)
			fork_handlers_set =
				!pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
		if (atomic_load(&exit_reached))
			capture_close();
	}
	undisturbed_end(&saved);
}

bool capture_ready(void)
{
	uint64_t deadline_ns;

	if (capture_is_open())
		return true;
	if (atomic_load(&epoch_page.state) == CAPTURE_NEW && !in_vfork_child()) {
		start_once();
		/* The program's own events may all be filtered out. */
		if (capture_is_open() && capture.sampler.interval_ns)
			collector_ensure();
	}
	if (atomic_load(&epoch_page.state) != CAPTURE_STARTING)
		return capture_is_open();
	deadline_ns = monotonic_ns() + START_PATIENCE_SECONDS * NS_PER_SECOND;
	while (atomic_load(&epoch_page.state) == CAPTURE_STARTING &&
	       futex_wait_until(&epoch_page.state, CAPTURE_STARTING, deadline_ns))
		;
	return capture_is_open();
}

void capture_close(void)
{
	if (atomic_load(&epoch_page.state) != CAPTURE_ON || capture.pid != getpid())
		return;
	atomic_store(&capture.close_wanted, true);
	/* The collector does the writing, so that a write that blocks cannot hold up the exit. */
	while (!atomic_load(&capture.closed)) {
		if (!collector_wake()) {
			drain_here(DRAIN_FINAL);
			return;
		}
		if (!collector_await(&capture.closed, 0)) {
			say_fault("writing %s is stuck; the last events stay in %s", capture.file.held.path,
				  capture.pool.error ? "memory and are lost" : capture.pool.file.path);
			return;
		}
	}
}

static void at_last_exit_handler(int status, void *unused)
{
	(void)status;
	(void)unused;
	atomic_store(&exit_reached, true);
	capture_close();
}

/* A handler that is added now runs after the destructors of all libraries, which may still make calls. */
static __attribute__((destructor)) void schedule_close(void)
{
	if (on_exit(at_last_exit_handler, NULL))
		at_last_exit_handler(0, NULL);
}

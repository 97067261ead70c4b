/*
 * The life of a capture. The first thread to make a traced call starts it, and others wait for that. It ends
 * in the last exit handler. A forked child inherits a copy that it must not use: its epoch page is zeroed, so
 * its first traced call forgets the copy and starts a capture of its own.
 */
#include "runtime/capture.h"

#include "runtime/collection.h"
#include "runtime/configure.h"
#include "runtime/identity.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	START_PATIENCE_SECONDS = 2
};

struct epoch_page epoch_page;
struct capture_facts capture_facts;
static struct capture capture;

/* These outlive a fork: a child's epochs must differ from any that its first thread remembers. */
static _Atomic uint32_t last_epoch;
static bool fork_handlers_set;
static bool capture_used; /* not part of the capture, which a fork can catch half cleared */
static atomic_bool exit_reached TOUCHED_AT_LOAD;

void epoch_renew(void)
{
	/* Pairs with pause_before(): whoever sees this epoch sees what changed before it. */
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
		atomic_fetch_add_explicit(&capture.pool.page->dropped, records, memory_order_relaxed);
	else
		atomic_fetch_add_explicit(&epoch_page.dropped_early, (uint32_t)records, memory_order_relaxed);
}

static __thread bool holds_fork_lock __attribute__((tls_model("initial-exec")));

static void before_fork(void)
{
	holds_fork_lock = capture_is_open() &&
			  !lock_within(collection_fork_lock(capture.ring_set.collector), NS_PER_SECOND);
}

static void after_fork_in_parent(void)
{
	if (holds_fork_lock)
		pthread_mutex_unlock(collection_fork_lock(capture.ring_set.collector));
}

static void close_inherited_files(void)
{
	held_close(&capture.pool.file);
	if (capture.ring_set.collector)
		collection_close_files(capture.ring_set.collector);
}

static void after_fork_in_child(void)
{
	close_inherited_files();
	/* For kernels and emulators that do not wipe the epoch page. */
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

static int create_files(const struct settings *settings, char directory[PATH_BYTES])
{
	struct clock_triple first = clock_read_triple(capture_facts.ticks_from_counter);
	int error = configure_path(directory, settings->out) ?: make_directories(directory);
	char name[IDENTITY_NAME_BYTES];

	identity_file_name(name);
	/* The rings come first, so that a kill never leaves a trace whose rings are half made. */
	error = error ?: pool_create(&capture.pool, directory, name);
	if (error)
		return error;
	ring_set_init(&capture.ring_set, &capture.pool, settings->buffer_bytes);
	window_init(&capture.window, capture.pool.page, &settings->start, &settings->stop);
	error = collection_open(&capture, &capture_facts, directory, name, first);
	if (error)
		pool_remove_file(&capture.pool);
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
	/* Only a forked child has anything to forget, and forgetting touches every page. */
	if (capture_used) {
		close_inherited_files();
		/* In one store, since another fork may catch the capture half cleared. */
		capture.ring_set.collector = NULL;
		capture = (struct capture){0};
	}
	capture_used = true;
	capture_facts.id = new_capture_id();
	capture_facts.pid = getpid();
	madvise(&epoch_page, sizeof(epoch_page), MADV_WIPEONFORK);
	configure_from_environment(settings);
	capture_facts.ticks_from_counter = !settings->monotonic_clock && clock_counter_is_trusted();
	error = create_files(settings, directory);
	if (error) {
		say_fault("cannot write to %s: %s; nothing is recorded", directory, fault_text(error));
		return error;
	}
	if (capture.pool.error)
		pool_report_memory_blocks(&capture.pool);
	if (strncmp(settings->run_id, RECORD_RUN_PREFIX, strlen(RECORD_RUN_PREFIX)) != 0 &&
	    isatty(STDERR_FILENO))
		say("recording to %s; next: tracectl report '%s'", directory, within_quotes(directory));
	return 0;
}

static void capture_close(void)
{
	if (atomic_load(&epoch_page.state) == CAPTURE_ON && capture_facts.pid == getpid())
		collection_close(capture.ring_set.collector);
}

static void start_once(void)
{
	struct undisturbed saved;
	uint32_t expected = CAPTURE_NEW;

	undisturbed_begin(&saved);
	if (atomic_compare_exchange_strong(&epoch_page.state, &expected, CAPTURE_STARTING)) {
		bool started = !start();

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

static NOINLINE bool try_start(void)
{
	uint64_t deadline_ns;

	if (atomic_load(&epoch_page.state) == CAPTURE_NEW && !identity_is_vfork_child()) {
		start_once();
		/* The program's own events may all be filtered out. */
		if (capture_is_open() && settings_want_counters(&capture_facts.settings))
			collection_start_thread(capture.ring_set.collector);
	}
	if (atomic_load(&epoch_page.state) != CAPTURE_STARTING)
		return capture_is_open();
	deadline_ns = monotonic_ns() + START_PATIENCE_SECONDS * NS_PER_SECOND;
	while (atomic_load(&epoch_page.state) == CAPTURE_STARTING &&
	       !futex_wait_until(&epoch_page.state, CAPTURE_STARTING, deadline_ns))
		;
	return capture_is_open();
}

struct capture *capture_get(void)
{
	return capture_is_open() || try_start() ? &capture : NULL;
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

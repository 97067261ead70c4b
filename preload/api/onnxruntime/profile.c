#include "preload/api/onnxruntime/profile.h"

#include "preload/api/onnxruntime/nodes.h"
#include "runtime/capture.h"
#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/say.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum {
	OPTION_LOCKS = 61,
	PATIENCE_MS = 1000,
	CLOCK_READINGS = 5,
	/* A greater change between the clocks is no error of reading them. */
	CLOCK_STEP_NS = 50000
};

/*
 * A profile's `use` has the fork generation that last ran the session in its upper half, so that a child
 * waits for no thread of its parent. The lower half has these flags, and the number of runs in progress.
 */
enum {
	USE_ENDED = 1 << 30,
	USE_ENDING = 1 << 29,
	USE_RUNS = USE_ENDING - 1
};

static uint64_t own_generation(void)
{
	return (uint64_t)fork_generation() << 32;
}

static bool is_of_this_process(uint64_t word)
{
	return word >> 32 == fork_generation();
}

/* The library of libtrace.capture() stays loaded between its captures. */
static bool is_in_late_capture(void)
{
	return LOADED_LATE && atomic_load(&epoch_page.state) == CAPTURE_ON;
}

void profile_sleep(void)
{
	KEEP_ERRNO();
	_Atomic uint32_t never = 0;

	futex_wait_until(&never, 0, monotonic_ns() + NS_PER_MS);
}

bool profile_is_wanted(const char *model)
{
	KEEP_ERRNO();

	if (!capture_settings()->backend_events || !capture_records(CATEGORY_ONNXRUNTIME) ||
	    (LOADED_LATE && !is_in_late_capture()))
		return false;
	/* With a profile, the runtime logs one more error for a model that it cannot load. */
	if (!settings_want_flight(capture_settings()))
		return !model || !access(model, R_OK);
	say_once(
		"flight mode keeps no nodes of ONNX Runtime, which gives them all at once as a session ends");
	return false;
}

void profile_borrow_options(struct borrowed_options *borrowed, const void *options,
			    const struct language *language, uint64_t session)
{
	static _Atomic uint64_t locks[OPTION_LOCKS];
	KEEP_ERRNO();
	_Atomic uint64_t *lock = &locks[(uintptr_t)options % OPTION_LOCKS];
	uint64_t self = own_generation() | (uint32_t)identity_tid();
	uint64_t holder = atomic_load(lock);

	borrowed->lock = holder == self ? NULL : lock;
	while (borrowed->lock &&
	       (is_of_this_process(holder) || !atomic_compare_exchange_strong(lock, &holder, self))) {
		language->rest();
		holder = atomic_load(lock);
	}
	profile_file_choose_prefix(borrowed->prefix, session);
}

void profile_return_options(struct borrowed_options *borrowed, struct profile *profile)
{
	KEEP_ERRNO();

	if (borrowed->lock)
		atomic_store(borrowed->lock, 0);
	profile->has_no_place = !borrowed->prefix[0];
	if (profile->is_ours)
		profile_file_hide(&profile->file, borrowed->prefix);
}

/* The reading that was least disturbed counts. */
static int64_t wall_offset_ns(void)
{
	uint64_t least_ns = UINT64_MAX;
	int64_t offset_ns = 0;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		uint64_t before_ns = monotonic_ns();
		struct timespec wall;
		uint64_t took_ns;

		clock_gettime(CLOCK_REALTIME, &wall);
		took_ns = monotonic_ns() - before_ns;
		if (took_ns < least_ns) {
			least_ns = took_ns;
			offset_ns = (int64_t)((uint64_t)wall.tv_sec * NS_PER_SECOND + (uint64_t)wall.tv_nsec -
					      before_ns - took_ns / 2);
		}
	}
	return offset_ns;
}

void profile_start(struct profile *profile, uint64_t start_ns)
{
	if (!start_ns) {
		if (!profile->has_no_place)
			say_once("ONNX Runtime keeps no profile of a session, so its nodes are not recorded");
		profile->language = NULL;
		return;
	}
	/* Which clock the runtime reads depends on the C++ library that it was built with. */
	profile->wall_offset_ns = start_ns > monotonic_ns() ? wall_offset_ns() : 0;
	profile->start_ns = start_ns - (uint64_t)profile->wall_offset_ns;
}

void profile_enter_run(struct profile *profile)
{
	uint64_t use;

	while (profile) {
		use = atomic_load(&profile->use);
		if (!is_of_this_process(use)) {
			if (!atomic_compare_exchange_strong(&profile->use, &use,
							    own_generation() | (use & USE_ENDED) | 1))
				continue;
			profile->language->watch_exit();
			return nodes_announce(profile->session);
		}
		if (use & USE_ENDING)
			profile->language->rest();
		else if (atomic_compare_exchange_strong(&profile->use, &use, use + 1))
			return;
	}
}

void profile_leave_run(struct profile *profile)
{
	/* The run may have begun in the parent. */
	if (profile && is_of_this_process(atomic_load(&profile->use)))
		atomic_fetch_sub(&profile->use, 1);
}

static void read_and_close(const struct profile *profile, int fd)
{
	int64_t step_ns = profile->wall_offset_ns ? wall_offset_ns() - profile->wall_offset_ns : 0;
	int error = fd < 0 ? fd : 0;

	if (step_ns > CLOCK_STEP_NS || step_ns < -CLOCK_STEP_NS)
		say_once(
			"the wall clock was set while ONNX Runtime timed nodes by it; they are not recorded");
	else if (!error)
		error = nodes_record(fd, profile->session, profile->start_ns);
	if (error)
		say_once("cannot read ONNX Runtime's profile: %s; nodes are not recorded", fault_text(error));
	if (fd >= 0)
		close(fd);
}

static void read_path(const struct profile *profile, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	read_and_close(profile, fd < 0 ? -errno : fd);
}

/* A process that has not run the session has none. But no profile of ours may outlast a late capture. */
static bool has_nodes_to_give(const struct profile *profile)
{
	uint64_t use = atomic_load(&profile->use);

	return (LOADED_LATE ? is_in_late_capture() : is_of_this_process(use)) && !(use & USE_ENDED);
}

void profile_was_written(struct profile *profile, const char *path)
{
	KEEP_ERRNO();

	if (*path && has_nodes_to_give(profile))
		read_path(profile, path);
	atomic_fetch_or(&profile->use, USE_ENDED);
}

void profile_end(struct profile *profile)
{
	KEEP_ERRNO();
	char path[PATH_BYTES];
	int fd;

	if (!has_nodes_to_give(profile))
		return;
	fd = profile->is_ours ? profile_file_renew(&profile->file, profile->session) : 0;
	if (fd >= 0)
		profile->language->end_profile(profile->handle, profile->context, path);
	if (profile->is_ours)
		read_and_close(profile, fd);
	else if (*path)
		read_path(profile, path);
	atomic_fetch_or(&profile->use, USE_ENDED);
}

/* A run fails if the profile ends under it. And whether the program's own is written is up to the program. */
void profile_end_unreleased(struct profile *profile)
{
	if (!profile->is_ours || !has_nodes_to_give(profile) ||
	    atomic_fetch_or(&profile->use, USE_ENDING) & USE_ENDING)
		return;
	for (int left = PATIENCE_MS; left && atomic_load(&profile->use) & USE_RUNS; left--)
		profile->language->rest();
	if (!(atomic_load(&profile->use) & USE_RUNS))
		profile_end(profile);
	atomic_fetch_or(&profile->use, USE_ENDED);
	atomic_fetch_and(&profile->use, ~(uint64_t)USE_ENDING);
}

/*
 * The tool that LLVM's runtime calls, on the threads of its teams. A runtime takes one tool only, and keeps
 * one word for it in each region and task. So where there is another tool, we leave the place to that.
 */
#include "preload/api/openmp/locks.h"
#include "preload/api/openmp/runtimes.h"
#include "preload/api/openmp/team.h"
#include "preload/hook/search.h"
#include "preload/record/channels.h"
#include "runtime/configure.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#include <dlfcn.h>

enum {
	SITE_PLACE_BITS = 12,
	SITE_PROBES = 16,
	CRITICALS_KEPT = 4,
	NO_SITE = (1 << SITE_PLACE_BITS) + SITE_PROBES
};

/* What we keep in the word of an explicit task. Any other task's stays 0. */
struct task {
	uint64_t number : TASK_NUMBER_BITS;
	uint64_t site_place : SITE_PLACE_BITS + 1;
	uint64_t is_untied : 1;
	uint64_t has_range : 1;
};

static _Atomic(ompt_get_task_info) get_task_info;
static _Atomic(void *) task_sites;

/* What one callback leaves for the thread's next. */
static THREAD_LOCAL struct {
	const void *region_body;
	const void *criticals[CRITICALS_KEPT]; /* that it is in, outermost first */
	uint32_t critical_count;
	bool began_initial_task;
	bool waits_for_critical;
	bool has_left_critical;
} lately;

void ompt_expect_region(const void *body)
{
	lately.region_body = body;
}

void ompt_expect_end_of_critical(void)
{
	lately.has_left_critical = lately.critical_count - 1 < CRITICALS_KEPT;
	if (lately.has_left_critical)
		lock_released(lately.criticals[lately.critical_count - 1], LOCK_CRITICAL);
}

bool ompt_is_in_use(void)
{
	return SHARED(get_task_info);
}

/* Of a `teams` construct, the runtime reports a region for all teams, and then one without code for each. */
static void on_parallel_begin(union ompt_data *task, const struct ompt_frame *frame, union ompt_data *region,
			      unsigned threads, int flags, const void *site)
{
	const void *code = lately.region_body ?: site;

	if (flags & OMPT_REGION_OF_TEAMS || (!code && lately.began_initial_task))
		region_pass_over();
	else
		region->pointer = region_open(code);
	lately.region_body = NULL;
	lately.began_initial_task = false;
}

static void on_parallel_end(union ompt_data *region, union ompt_data *task, int flags, const void *site)
{
	region_close();
}

/* A worker hears of its end only when it is given other work. */
static void on_implicit_task(int edge, union ompt_data *region, union ompt_data *task, unsigned threads,
			     unsigned index, int flags)
{
	if (edge != OMPT_BEGIN)
		return;
	if (flags & OMPT_TASK_INITIAL)
		lately.began_initial_task = true;
	else if (index && region && region->pointer)
		part_begin(region->pointer, index, threads);
	else if (index)
		seat = (struct seat){0};
	else if (seat.region && !seat.unrecorded && !seat.threads)
		part_begin(seat.region, 0, threads);
}

static bool is_last_barrier(int kind)
{
	struct ompt_frame *frame = NULL;

	if (kind != OMPT_BARRIER_IMPLICIT)
		return kind == OMPT_BARRIER_OF_REGION;
	return SHARED(get_task_info)(0, NULL, NULL, &frame, NULL, NULL) == OMPT_TASK_KNOWN && frame &&
	       !frame->exit_frame.pointer;
}

static void on_wait(int kind, int edge, union ompt_data *region, union ompt_data *task, const void *site)
{
	if (kind == OMPT_TASKWAIT || kind == OMPT_TASKGROUP) {
		if (seat.region && edge == OMPT_BEGIN)
			wait_begin(site, kind == OMPT_TASKWAIT ? "taskwait" : "taskgroup");
		else if (seat.region)
			wait_end();
	} else if (part_has_company() && kind != OMPT_REDUCTION) {
		if (edge != OMPT_BEGIN)
			barrier_end();
		else if (is_last_barrier(kind))
			part_end();
		else
			barrier_begin(site);
	}
}

static struct task task_of(const union ompt_data *data)
{
	struct task task = {0};

	if (data)
		memcpy(&task, data, sizeof(task));
	return task;
}

/* A task's word has no room for a whole address. */
static size_t place_for_site(const void *site)
{
	_Atomic uint64_t *sites = memory_map_once(&task_sites, NO_SITE * sizeof(*sites));
	size_t first = (uintptr_t)site * 0x9e3779b97f4a7c15ULL >> (64 - SITE_PLACE_BITS);
	size_t probe = sites && site ? claim_slot(sites + first, SITE_PROBES, (uintptr_t)site) : SITE_PROBES;

	return probe < SITE_PROBES ? first + probe : NO_SITE;
}

static const void *site_of(struct task task)
{
	_Atomic uint64_t *sites = SHARED(task_sites);

	return task.site_place == NO_SITE ? NULL : (const void *)SHARED(sites[task.site_place]);
}

static void on_task_create(union ompt_data *parent, const struct ompt_frame *frame, union ompt_data *data,
			   int flags, int has_dependences, const void *site)
{
	struct task task = {.is_untied = !!(flags & OMPT_TASK_UNTIED)};

	if (!seat.region)
		return;
	if (flags & OMPT_TASK_IS_WAIT) {
		wait_begin(site, "taskwait");
	} else if (flags & OMPT_TASK_EXPLICIT) {
		task.site_place = place_for_site(site);
		task.number = task_create(site_of(task));
		memcpy(data, &task, sizeof(task));
	}
}

/*
 * An untied task runs in pieces. The end of the last is reported by whichever thread lets go of the task
 * last, which need not be the one that ran it.
 */
static void enter_task(union ompt_data *data)
{
	struct task task = task_of(data);

	task.has_range = true;
	memcpy(data, &task, sizeof(task));
	if (task.is_untied)
		task_start_loose(site_of(task), task.number);
	else
		task_begin(site_of(task), task.number);
}

static void leave_task(union ompt_data *data)
{
	struct task task = task_of(data);

	if (!task.has_range)
		return;
	task.has_range = false;
	memcpy(data, &task, sizeof(task));
	if (task.is_untied)
		task_stop_loose(task.number);
	else
		task_end();
}

static void on_task_schedule(union ompt_data *left, int status, union ompt_data *next)
{
	switch (status) {
	case OMPT_TASK_SWITCH:
	case OMPT_TASK_YIELD:
		/* Otherwise an untied task is put aside, and the thread goes back to the one beneath. */
		if (task_of(next).number && !task_of(next).has_range)
			enter_task(next);
		else if (task_of(left).is_untied)
			leave_task(left);
		break;
	case OMPT_TASK_COMPLETE:
	case OMPT_TASK_CANCEL:
	case OMPT_TASK_DETACH:
		leave_task(left);
		break;
	case OMPT_TASK_WAIT_OVER:
		if (seat.region)
			wait_end();
		break;
	default:
		break;
	}
}

/* The program's own locks are left to locks.c. */
static void on_mutex_acquire(int kind, unsigned hint, unsigned method, const void *lock, const void *site)
{
	if (kind == OMPT_CRITICAL)
		lately.waits_for_critical = lock_wanted(lock, LOCK_CRITICAL, site);
	else if (kind == OMPT_ORDERED && part_has_company())
		wait_begin(site, "ordered");
}

static void on_mutex_acquired(int kind, const void *lock, const void *site)
{
	if (kind == OMPT_CRITICAL) {
		if (lately.critical_count++ < CRITICALS_KEPT)
			lately.criticals[lately.critical_count - 1] = lock;
		lock_taken(lock, LOCK_CRITICAL, lately.waits_for_critical);
	} else if (kind == OMPT_ORDERED && part_has_company()) {
		wait_end();
	}
}

static void on_mutex_released(int kind, const void *lock, const void *site)
{
	if (kind != OMPT_CRITICAL)
		return;
	if (!lately.has_left_critical)
		lock_released(lock, LOCK_CRITICAL);
	lately.has_left_critical = false;
	lately.critical_count -= lately.critical_count > 0;
}

static int initialize(ompt_look_up look_up, int device, union ompt_data *data)
{
	ompt_set_callback set = (ompt_set_callback)look_up("ompt_set_callback");
	ompt_get_task_info get = (ompt_get_task_info)look_up("ompt_get_task_info");
	ompt_get_task_info known = NULL;

	if (!set || !get || (!atomic_compare_exchange_strong(&get_task_info, &known, get) && known != get)) {
		KEEP_ERRNO();

		say_once(
			"only one complete OMPT runtime can be followed; another's regions are not recorded");
		return 0;
	}
	set(OMPT_PARALLEL_BEGIN, (ompt_function)on_parallel_begin);
	set(OMPT_PARALLEL_END, (ompt_function)on_parallel_end);
	set(OMPT_IMPLICIT_TASK, (ompt_function)on_implicit_task);
	set(OMPT_SYNC_REGION_WAIT, (ompt_function)on_wait);
	set(OMPT_TASK_CREATE, (ompt_function)on_task_create);
	set(OMPT_TASK_SCHEDULE, (ompt_function)on_task_schedule);
	set(OMPT_MUTEX_ACQUIRE, (ompt_function)on_mutex_acquire);
	set(OMPT_MUTEX_ACQUIRED, (ompt_function)on_mutex_acquired);
	set(OMPT_MUTEX_RELEASED, (ompt_function)on_mutex_released);
	return 1;
}

static void finalize(union ompt_data *data)
{
}

static void step_aside(const char *tool)
{
	say_once("LLVM's OpenMP runtime takes one tool, and is left to %s; its regions are not recorded",
		 tool);
}

void ompt_notice_tool_ahead(const struct slot_found *slot)
{
	const void *first = slot_look_up(slot, "ompt_start_tool");

	/* The runtime's own definition asks the next one. */
	if (!first)
		say_once("this OpenMP runtime was built without OMPT; its regions are not recorded");
	else if (!address_is_ours(first) &&
		 loader_object_at(first) != loader_object_at(slot_look_up(slot, "__kmpc_fork_call")))
		step_aside("the one that is loaded before libtrace");
}

/* The tool that the runtime goes on to load if nothing in the process offers one, or NULL. */
static const char *tool_to_be_loaded(void)
{
	bool is_sanitized;

	if (origin_getenv("OMP_TOOL_LIBRARIES"))
		return "OMP_TOOL_LIBRARIES";
	/* Clang links it into the program. The runtime's own search for a tool clears dlerror() as well. */
	is_sanitized = libc_dlsym(RTLD_DEFAULT, "__tsan_init");
	dlerror();
	return is_sanitized ? "Archer, which ThreadSanitizer needs" : NULL;
}

struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
	static struct ompt_tool ours;
	__typeof__(ompt_start_tool) *next = search_next("ompt_start_tool");
	struct ompt_tool *theirs = next ? next(version, runtime) : NULL;
	KEEP_ERRNO();
	const char *other;

	if (!(configure_categories() & CATEGORY_BIT(CATEGORY_OMPT)))
		return theirs;
	other = theirs ? "the one that is loaded after libtrace" : tool_to_be_loaded();
	if (other) {
		step_aside(other);
		return theirs;
	}
	/* Here, because every process would have to relocate an initial value. */
	ours.initialize = initialize;
	ours.finalize = finalize;
	return &ours;
}

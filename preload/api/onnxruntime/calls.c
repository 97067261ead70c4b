/* The wrappers in our copies of the C API's table, on the program's threads and the runtime's. */
#include "preload/api/onnxruntime/sessions.h"
#include "preload/api/onnxruntime/tables.h"
#include "preload/hook/handle_table.h"
#include "runtime/loader.h"
#include "runtime/origin.h"

#include <stdlib.h>

#define TABLE ((const void *)SLOT_CONTEXT)

enum {
	BUCKETS = 1024
};

struct async_run {
	ort_run_callback callback;
	void *data;
	const void *table;
	struct session *session;
	uint64_t id;
};

struct creation {
	const void *table;
	void *options;
	bool made_options;
	struct borrowed_options borrowed;
	struct profile profile;
};

static _Atomic(void *) async_ways[HANDLE_WAYS];
static const struct handle_table async_runs = {BUCKETS, sizeof(struct async_run), async_ways};
/* The options in which the program has turned the profile on. The runtime has no call that tells. */
static _Atomic(void *) option_ways[HANDLE_WAYS];
static const struct handle_table profiling_options = {BUCKETS, sizeof(uint64_t), option_ways};

static int code_of(const void *table, const ort_status *status)
{
	return status ? ORT_FUNCTION(table, GetErrorCode)(status) : 0;
}

/* For calls of our own. */
static bool succeeded(const void *table, ort_status *status)
{
	if (status)
		ORT_FUNCTION(table, ReleaseStatus)(status);
	return !status;
}

static const char *tag_of(const void *table, const void *options)
{
	const char *tag = NULL;

	if (options)
		succeeded(table, ORT_FUNCTION(table, RunOptionsGetRunTag)(options, &tag));
	return tag;
}

static bool asks_for_profile(const void *options)
{
	return options && handle_find(&profiling_options, (uintptr_t)options);
}

static void note_options(const void *options, bool profiling)
{
	KEEP_ERRNO();
	void *slot = options ? handle_claim(&profiling_options, (uintptr_t)options) : NULL;

	if (profiling && !slot)
		slot = handle_reserve(&profiling_options, (uintptr_t)options);
	if (slot && profiling)
		handle_publish(slot, (uintptr_t)options);
	else if (slot)
		handle_free(slot);
}

/* It has room for one path. */
struct path_allocator {
	struct ort_allocator allocator;
	char *path;
};

static void *give_path(struct ort_allocator *self, size_t bytes)
{
	return bytes <= PATH_BYTES ? ((struct path_allocator *)self)->path : NULL;
}

static void end_profile(void *handle, const void *table, char path[PATH_BYTES])
{
	struct path_allocator room = {{.version = 1, .allocate = give_path}, path};
	char *given;

	/* A library may be unloaded with a session left in it. */
	if (!loader_object_at(table) ||
	    !succeeded(table, ORT_FUNCTION(table, SessionEndProfiling)(handle, &room.allocator, &given)))
		path[0] = '\0';
}

static void at_exit(int status, void *language)
{
	sessions_end_profiles(language, NULL);
}

static const struct language plain_c;

/* A session exists by now, so this runs before the destructors of what that needs. */
static void watch_exit(void)
{
	static atomic_bool watches;
	KEEP_ERRNO();

	if (!atomic_exchange(&watches, true))
		on_exit(at_exit, (void *)&plain_c);
}

static const struct language plain_c = {end_profile, profile_sleep, watch_exit};

/* The model's own settings then replace the options, and may ask for a profile. */
static bool model_may_configure(void)
{
	const char *value = origin_getenv("ORT_LOAD_CONFIG_FROM_MODEL");

	return value && !strcmp(value, "1");
}

/* Returns the options to make the session with. */
static void *begin_creation(struct creation *creation, uint64_t number, const char *path)
{
	KEEP_ERRNO();
	const void *table = creation->table;

	if (!profile_is_wanted(path))
		return creation->options;
	creation->profile = (struct profile){.language = &plain_c, .context = table, .session = number};
	if (!creation->options)
		creation->made_options =
			succeeded(table, ORT_FUNCTION(table, CreateSessionOptions)(&creation->options));
	profile_borrow_options(&creation->borrowed, creation->options, &plain_c, number);
	creation->profile.is_ours =
		creation->options && creation->borrowed.prefix[0] && !asks_for_profile(creation->options) &&
		!model_may_configure() &&
		succeeded(table,
			  ORT_FUNCTION(table, EnableProfiling)(creation->options, creation->borrowed.prefix));
	return creation->options;
}

static void settle_profile(struct creation *creation, void *handle)
{
	const void *table = creation->table;
	uint64_t start_ns = 0;

	if (creation->profile.is_ours)
		succeeded(table, ORT_FUNCTION(table, DisableProfiling)(creation->options));
	profile_return_options(&creation->borrowed, &creation->profile);
	if (creation->made_options)
		ORT_FUNCTION(table, ReleaseSessionOptions)(creation->options);
	if (!handle)
		return;
	succeeded(table, ORT_FUNCTION(table, SessionGetProfilingStartTimeNs)(handle, &start_ns));
	creation->profile.handle = handle;
	profile_start(&creation->profile, start_ns);
}

static void end_creation(struct creation *creation, uint64_t number, void *handle)
{
	KEEP_ERRNO();

	if (creation->profile.language)
		settle_profile(creation, handle);
	if (handle)
		session_add(handle, number, &creation->profile);
}

#define DEFINE_ENVIRONMENT(symbol, type, parameters, ...)                      \
	NOINLINE SLOT_WRAPPER(symbol, type, parameters)                        \
	{                                                                      \
		ort_status *status = SLOT_REAL(symbol)(ARGUMENTS(parameters)); \
                                                                               \
		ort_count_environment(TABLE, !status);                         \
		return status;                                                 \
	}
ORT_ENVIRONMENT_CALLS(DEFINE_ENVIRONMENT)

/* Ending a profile writes to the environment's log, so it cannot wait for exit if the environment goes. */
NOINLINE SLOT_WRAPPER(ReleaseEnv, void, (void *, environment))
{
	if (environment && ort_count_environment(TABLE, -1) <= 0)
		sessions_end_profiles(&plain_c, TABLE);
	SLOT_REAL(ReleaseEnv)(environment);
}

#define DEFINE_CREATE(symbol, type, parameters, path, bytes)                     \
	NOINLINE SLOT_WRAPPER(symbol, type, parameters)                          \
	{                                                                        \
		struct visit visit = visit_enter(CATEGORY_ONNXRUNTIME, false);   \
		uint64_t number = session_push_creation(site, path, bytes);      \
		struct creation creation = {.table = TABLE, .options = options}; \
		ort_status *status;                                              \
                                                                                 \
		options = begin_creation(&creation, number, path);               \
		status = SLOT_REAL(symbol)(ARGUMENTS(parameters));               \
		end_creation(&creation, number, status ? NULL : *made);          \
		session_end_visit(visit, code_of(TABLE, status));                \
		return status;                                                   \
	}
ORT_CREATE_CALLS(DEFINE_CREATE)

#define DEFINE_RUN(symbol, type, parameters, ...)                              \
	NOINLINE SLOT_WRAPPER(symbol, type, parameters)                        \
	{                                                                      \
		struct session *session = session_find(handle);                \
		struct visit visit = visit_enter(CATEGORY_ONNXRUNTIME, false); \
		ort_status *status;                                            \
                                                                               \
		session_push(#symbol, site, session, tag_of(TABLE, options));  \
		profile_enter_run(profile_of(session));                        \
		status = SLOT_REAL(symbol)(ARGUMENTS(parameters));             \
		profile_leave_run(profile_of(session));                        \
		session_end_visit(visit, code_of(TABLE, status));              \
		return status;                                                 \
	}
ORT_RUN_CALLS(DEFINE_RUN)

static void on_async_end(void *slot, void **outputs, size_t count, ort_status *status)
{
	const struct async_run run = *(struct async_run *)slot;

	handle_free(slot);
	session_stop_async(run.session, run.id, code_of(run.table, status));
	run.callback(run.data, outputs, count, status);
}

/* The slot stays reserved, since only its address is ever needed. */
static struct async_run *reserve_async_run(void)
{
	static _Atomic uint64_t reserved;
	KEEP_ERRNO();

	return handle_reserve(&async_runs, atomic_fetch_add(&reserved, 1));
}

NOINLINE SLOT_WRAPPER(RunAsync, ort_status *, ORT_RUN(ort_run_callback, callback)(void *, data))
{
	struct async_run *run = callback ? reserve_async_run() : NULL;
	struct session *session = session_find(handle);
	ort_status *status;

	if (!run) {
		/* Its start and its stop. */
		capture_count_dropped(2);
		return SLOT_REAL(RunAsync)(ARGUMENTS(ORT_RUN), callback, data);
	}
	*run = (struct async_run){callback, data, TABLE, session,
				  session_start_async(site, session, tag_of(TABLE, options))};
	status = SLOT_REAL(RunAsync)(ARGUMENTS(ORT_RUN), on_async_end, run);
	/* One that is refused has no callback. */
	if (status) {
		session_stop_async(session, run->id, code_of(TABLE, status));
		handle_free(run);
	}
	return status;
}

NOINLINE SLOT_WRAPPER(ReleaseSession, void, (void *, handle))
{
	struct session *session = session_find(handle);
	struct visit visit;

	/* C++ releases an empty session too. */
	if (!handle)
		return SLOT_REAL(ReleaseSession)(handle);
	visit = visit_enter(CATEGORY_ONNXRUNTIME, false);
	session_push("ReleaseSession", site, session, NULL);
	session_release(session);
	SLOT_REAL(ReleaseSession)(handle);
	visit_end(visit, NULL, 0);
}

NOINLINE SLOT_WRAPPER(EnableProfiling, ort_status *, (void *, options)(const char *, prefix))
{
	ort_status *status = SLOT_REAL(EnableProfiling)(options, prefix);

	if (!status)
		note_options(options, true);
	return status;
}

NOINLINE SLOT_WRAPPER(DisableProfiling, ort_status *, (void *, options))
{
	note_options(options, false);
	return SLOT_REAL(DisableProfiling)(options);
}

NOINLINE SLOT_WRAPPER(CloneSessionOptions, ort_status *, (const void *, options)(void **, made))
{
	ort_status *status = SLOT_REAL(CloneSessionOptions)(options, made);

	if (!status)
		note_options(*made, asks_for_profile(options));
	return status;
}

NOINLINE SLOT_WRAPPER(ReleaseSessionOptions, void, (void *, options))
{
	note_options(options, false);
	SLOT_REAL(ReleaseSessionOptions)(options);
}

/* A session without a profile gives an empty path. */
NOINLINE SLOT_WRAPPER(SessionEndProfiling, ort_status *,
		      (void *, handle)(struct ort_allocator *, allocator)(char **, path))
{
	struct profile *profile = profile_of(session_find(handle));
	ort_status *status;

	if (profile && profile->is_ours) {
		*path = allocator->allocate(allocator, 1);
		**path = '\0';
		return NULL;
	}
	status = SLOT_REAL(SessionEndProfiling)(handle, allocator, path);
	if (profile && !status)
		profile_was_written(profile, *path);
	return status;
}

NOINLINE SLOT_WRAPPER(SessionGetProfilingStartTimeNs, ort_status *, (const void *, handle)(uint64_t *, ns))
{
	ort_status *status = SLOT_REAL(SessionGetProfilingStartTimeNs)(handle, ns);
	const struct profile *profile = profile_of(session_find(handle));

	if (profile && profile->is_ours && !status)
		*ns = 0;
	return status;
}

NOINLINE SLOT_WRAPPER(GetApiBase, const struct ort_api_base *, (void))
{
	return ort_base_copy(SLOT_REAL(GetApiBase)());
}

NOINLINE SLOT_WRAPPER(GetApi, const void *, (uint32_t, version))
{
	return ort_table_copy(SLOT_REAL(GetApi)(version));
}

DEFINE_SLOTS(ort_calls, ORT_CALLS, 8)

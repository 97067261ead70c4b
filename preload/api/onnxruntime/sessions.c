#include "preload/api/onnxruntime/sessions.h"

#include "preload/hook/handle_table.h"
#include "runtime/say.h"

enum {
	BUCKETS = 256
};

static _Atomic(void *) ways[HANDLE_WAYS];
static const struct handle_table sessions = {BUCKETS, sizeof(struct session), ways};
static _Atomic uint64_t sessions_made;
static _Atomic uint64_t async_runs;

struct session *session_find(const void *handle)
{
	return handle ? handle_find(&sessions, (uintptr_t)handle) : NULL;
}

static void end_if_alike(void *session, const void *pattern)
{
	const struct profile *wanted = pattern;
	struct profile *profile = profile_of(session);

	if (!profile || profile->language != wanted->language ||
	    (wanted->context && profile->context != wanted->context))
		return;
	/* As if it had run: else the runtime would end the profile as it frees the session, when its log is
	 * gone. */
	if (wanted->context) {
		profile_enter_run(profile);
		profile_leave_run(profile);
	}
	profile_end_unreleased(profile);
}

void sessions_end_profiles(const struct language *language, const void *context)
{
	handle_each(&sessions, end_if_alike, &(struct profile){.language = language, .context = context});
}

static ALWAYS_INLINE void record(unsigned kind, const char *name, const void *site, uint64_t id,
				 uint64_t number, struct arg detail)
{
	const struct arg args[] = {arg_unsigned("session", number), detail};

	event_record(&(struct entry){.kind = kind,
				     .channel = CATEGORY_ONNXRUNTIME,
				     .site = site,
				     .name = name,
				     .name_bytes = strlen(name),
				     .values = {id},
				     .args = args,
				     .arg_count = detail.bits ? 2 : 1});
}

uint64_t session_push_creation(const void *site, const char *path, size_t bytes)
{
	uint64_t number = atomic_fetch_add(&sessions_made, 1) + 1;

	record(RECORD_PUSH, "CreateSession", site, 0, number,
	       path ? arg_string("model", path) : arg_unsigned("bytes", bytes));
	return number;
}

void session_push(const char *name, const void *site, const struct session *session, const char *tag)
{
	record(RECORD_PUSH, name, site, 0, session ? session->number : 0, arg_string("tag", tag));
}

void session_add(const void *handle, uint64_t number, const struct profile *profile)
{
	/* An older one at this address was freed unseen. */
	struct session *session = handle_claim(&sessions, (uintptr_t)handle);

	session = session ?: handle_reserve(&sessions, (uintptr_t)handle);
	if (!session) {
		say_once("too many sessions of ONNX Runtime; some have the number 0, and no nodes");
		return;
	}
	*session = (struct session){number, *profile, fork_generation()};
	handle_publish(session, (uintptr_t)handle);
}

void session_release(struct session *session)
{
	if (profile_of(session))
		profile_end(&session->profile);
	if (session)
		handle_free(session);
}

uint64_t session_start_async(const void *site, struct session *session, const char *tag)
{
	uint64_t id = atomic_fetch_add(&async_runs, 1) + 1;

	profile_enter_run(profile_of(session));
	record(RECORD_START, "RunAsync", site, id, session ? session->number : 0, arg_string("tag", tag));
	return id;
}

void session_stop_async(struct session *session, uint64_t id, int status)
{
	const struct arg arg = arg_signed("status", status);

	event_record(&(struct entry){.kind = RECORD_STOP,
				     .channel = CATEGORY_ONNXRUNTIME,
				     .values = {id},
				     .args = &arg,
				     .arg_count = 1});
	profile_leave_run(profile_of(session));
}

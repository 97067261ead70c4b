/* ROCTX wrappers. Each ends in a tail call where it can, so that a tool behind us sees the true caller. */
#include "preload/hook/library.h"
#include "preload/record/event.h"
#include "preload/record/pause.h"

word wrap_roctxMarkA(word message, struct library *library, const void *site)
{
	event_mark(library_channel(library), site, (const char *)message);
	return REAL(library, roctxMarkA)(message);
}

/* Kept apart, so that the fast paths need no stack frame. */
static NOINLINE word push_slowly(word message, struct library *library, const void *site)
{
	event_push(library_channel(library), site, (const char *)message);
	return REAL(library, roctxRangePushA)(message);
}

static NOINLINE word pop_slowly(struct library *library)
{
	event_pop(library_channel(library));
	return REAL(library, roctxRangePop)();
}

word wrap_roctxRangePushA(word message, struct library *library, const void *site)
{
	if (UNLIKELY(!event_try_push(library_channel(library), site, (const char *)message)))
		return push_slowly(message, library, site);
	return REAL(library, roctxRangePushA)(message);
}

word wrap_roctxRangePop(struct library *library, const void *site)
{
	(void)site;
	if (UNLIKELY(!event_try_pop(library_channel(library))))
		return pop_slowly(library);
	return REAL(library, roctxRangePop)();
}

word wrap_roctxRangeStartA(word message, struct library *library, const void *site)
{
	word id = REAL(library, roctxRangeStartA)(message);
	struct entry start = entry_named(RECORD_START, library_channel(library), site, (const char *)message);

	start.values[0] = id;
	event_record(&start);
	return id;
}

word wrap_roctxRangeStop(word id, struct library *library, const void *site)
{
	(void)site;
	event_record(
		&(struct entry){.kind = RECORD_STOP, .channel = library_channel(library), .values = {id}});
	return REAL(library, roctxRangeStop)(id);
}

word wrap_roctxNameOsThread(word name, struct library *library, const void *site)
{
	(void)site;
	event_name_thread(library_channel(library), (const char *)name);
	return REAL(library, roctxNameOsThread)(name);
}

word wrap_roctxProfilerPause(word tid, struct library *library, const void *site)
{
	(void)site;
	pause_request(tid, true);
	return REAL(library, roctxProfilerPause)(tid);
}

word wrap_roctxProfilerResume(word tid, struct library *library, const void *site)
{
	(void)site;
	pause_request(tid, false);
	return REAL(library, roctxProfilerResume)(tid);
}

static __thread int absent_depth __attribute__((tls_model("initial-exec")));

static word absent_push(void)
{
	return (word)absent_depth++;
}

static word absent_pop(void)
{
	return absent_depth ? (word)--absent_depth : (word)-1;
}

static word absent_start(void)
{
	static _Atomic word last_id;

	return atomic_fetch_add(&last_id, 1) + 1;
}

static word absent_success(void)
{
	return 0;
}

function roctx_absent(enum call call)
{
	switch (call) {
	case CALL_roctxRangePushA:
		return (function)absent_push;
	case CALL_roctxRangePop:
		return (function)absent_pop;
	case CALL_roctxRangeStartA:
		return (function)absent_start;
	default:
		return (function)absent_success;
	}
}

/* ROCTX wrappers. Each ends in a tail call where it can, so that a tool behind us sees the true caller. */
#include "preload/hook/library.h"
#include "preload/record/event.h"
#include "preload/record/pause.h"

void wrap_roctxMarkA(const char *message, struct library *library, const void *site)
{
	event_mark(library_channel(library), site, message);
	REAL(library, roctxMarkA)(message);
}

/* Kept apart, so that the fast paths need no stack frame. */
static NOINLINE int push_slowly(const char *message, struct library *library, const void *site)
{
	event_push(library_channel(library), site, message);
	return REAL(library, roctxRangePushA)(message);
}

static NOINLINE int pop_slowly(struct library *library, const void *site)
{
	event_pop_at(library_channel(library), site);
	return REAL(library, roctxRangePop)();
}

int wrap_roctxRangePushA(const char *message, struct library *library, const void *site)
{
	if (UNLIKELY(!event_try_push(library_channel(library), site, message)))
		return push_slowly(message, library, site);
	return REAL(library, roctxRangePushA)(message);
}

int wrap_roctxRangePop(struct library *library, const void *site)
{
	if (UNLIKELY(!event_try_pop(library_channel(library))))
		return pop_slowly(library, site);
	return REAL(library, roctxRangePop)();
}

uint64_t wrap_roctxRangeStartA(const char *message, struct library *library, const void *site)
{
	uint64_t id = REAL(library, roctxRangeStartA)(message);
	struct entry start = entry_named(RECORD_START, library_channel(library), site, message);

	start.values[0] = id;
	event_record(&start);
	return id;
}

void wrap_roctxRangeStop(uint64_t id, struct library *library, const void *site)
{
	event_record(&(struct entry){
		.kind = RECORD_STOP, .channel = library_channel(library), .site = site, .values = {id}});
	REAL(library, roctxRangeStop)(id);
}

int wrap_roctxNameOsThread(const char *name, struct library *library, const void *site)
{
	event_name_thread(library_channel(library), name);
	return REAL(library, roctxNameOsThread)(name);
}

int wrap_roctxProfilerPause(uint64_t tid, struct library *library, const void *site)
{
	pause_request(tid, true);
	return REAL(library, roctxProfilerPause)(tid);
}

int wrap_roctxProfilerResume(uint64_t tid, struct library *library, const void *site)
{
	pause_request(tid, false);
	return REAL(library, roctxProfilerResume)(tid);
}

static THREAD_LOCAL int absent_depth;

int roctx_absent_push(void)
{
	return absent_depth++;
}

int roctx_absent_pop(void)
{
	return absent_depth ? --absent_depth : -1;
}

uint64_t roctx_absent_start(void)
{
	static _Atomic uint64_t last_id;

	return atomic_fetch_add(&last_id, 1) + 1;
}

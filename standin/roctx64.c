/* libroctx64, with the tool interfaces of all its generations. */
#include "standin/open_ranges.h"
#include "standin/shadowed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define PASSED_ON(X)                                  \
	X(void, roctxMarkA, (const char *))           \
	X(int, roctxRangePushA, (const char *))       \
	X(int, roctxRangePop, (void))                 \
	X(uint64_t, roctxRangeStartA, (const char *)) \
	X(void, roctxRangeStop, (uint64_t))           \
	X(void, roctxRegisterTracerCallback, (roctx_tracer_callback))

PASSED_ON(SHADOWED_POINTER)

struct listener {
	_Atomic(roctx_api_callback) callback;
	void *argument;
};

/* Keeps a callback with its own argument. No other lock is taken under it. */
static pthread_mutex_t listeners_lock = PTHREAD_MUTEX_INITIALIZER;
static struct listener listeners[ROCTX_OPERATIONS];
static _Atomic(roctx_tracer_callback) tracer;
static _Atomic uint64_t last_id;

static void lock_listeners(void)
{
	pthread_mutex_lock(&listeners_lock);
}

static void unlock_listeners(void)
{
	pthread_mutex_unlock(&listeners_lock);
}

__attribute__((constructor)) static void on_load(void)
{
	/* Else a child could inherit the lock from a thread that it does not have. */
	pthread_atfork(lock_listeners, unlock_listeners, unlock_listeners);
	shadowed_open((const char *const[]){ROCTX_NAMES, NULL});
	PASSED_ON(SHADOWED_BIND)
}

static void notify(enum roctx_operation operation, const char *message, uint64_t id)
{
	struct roctx_api_data data = {message, id};
	roctx_tracer_callback trace = tracer;
	roctx_api_callback callback;
	void *argument;

	if (trace)
		trace(ROCTX_DOMAIN, operation, &data);
	if (!listeners[operation].callback)
		return;
	lock_listeners();
	callback = listeners[operation].callback;
	argument = listeners[operation].argument;
	unlock_listeners();
	if (callback)
		callback(ROCTX_DOMAIN, operation, &data, argument);
}

static bool set_listener(uint32_t operation, roctx_api_callback callback, void *argument)
{
	if (operation >= ROCTX_OPERATIONS)
		return false;
	lock_listeners();
	listeners[operation].callback = callback;
	listeners[operation].argument = argument;
	unlock_listeners();
	return true;
}

void roctxMarkA(const char *message)
{
	notify(ROCTX_MARK, message, 0);
	if (real_roctxMarkA)
		real_roctxMarkA(message);
}

int roctxRangePushA(const char *message)
{
	int level;

	notify(ROCTX_PUSH, message, 0);
	level = open_ranges_push(message);
	return real_roctxRangePushA ? real_roctxRangePushA(message) : level;
}

int roctxRangePop(void)
{
	int level;

	notify(ROCTX_POP, NULL, 0);
	level = open_ranges_pop();
	return real_roctxRangePop ? real_roctxRangePop() : level;
}

uint64_t roctxRangeStartA(const char *message)
{
	uint64_t id = real_roctxRangeStartA ? real_roctxRangeStartA(message) : ++last_id;

	notify(ROCTX_START, message, id);
	return id;
}

void roctxRangeStop(uint64_t id)
{
	notify(ROCTX_STOP, NULL, id);
	if (real_roctxRangeStop)
		real_roctxRangeStop(id);
}

void roctxRegisterTracerCallback(roctx_tracer_callback callback)
{
	if (real_roctxRegisterTracerCallback)
		real_roctxRegisterTracerCallback(callback);
	else
		tracer = callback;
}

bool RegisterApiCallback(uint32_t operation, roctx_api_callback callback, void *argument)
{
	return set_listener(operation, callback, argument);
}

bool RemoveApiCallback(uint32_t operation)
{
	return set_listener(operation, NULL, NULL);
}

void RangeStackIterate(roctx_range_visitor visit, void *argument)
{
	open_ranges_visit(visit, argument);
}

uint32_t roctx_version_major(void)
{
	return 4;
}

uint32_t roctx_version_minor(void)
{
	return 1;
}

/*
 * The wrappers. Each is a test and a jump, compiled into its entries: of the lock's own word before a wait,
 * and of the count of watchers before a release. All else is out of line.
 */
#include "preload/api/pthread/objects.h"
#include "preload/api/pthread/threads.h"
#include "preload/cpython/gil.h"
#include "preload/hook/binding.h"
#include "preload/hook/slots.h"
#include "runtime/say.h"

#include <threads.h>

/* A target is stored before any slot leads to it, so a plain load does, and saves an instruction. */
static ALWAYS_INLINE function function_of(const struct slot_target *target)
{
	function real;

	memcpy(&real, (const void *)&target->function, sizeof(real));
	return real;
}

#define JUMP(symbol, parameters) ((symbol##_function *)function_of(target))(ARGUMENTS(parameters))
#define OUT_OF_LINE(symbol, parameters)    \
	static NOINLINE int slow_##symbol( \
		PARAMETERS_THEN(parameters, const struct slot_target *target, const void *site))

/* The three ways in which these calls fail. A barrier answers one thread with -1. */
static int error_posix(int result)
{
	return result > 0 ? result : 0;
}

static int error_in_errno(int result)
{
	return result ? errno : 0;
}

static int error_c11(int result)
{
	return result == thrd_success ? 0 : result == thrd_timedout ? ETIMEDOUT : EINVAL;
}

#define DEFINE_RECORDED(symbol, parameters, is_free, described, errors)           \
	OUT_OF_LINE(symbol, parameters)                                           \
	{                                                                         \
		const struct wait wait = described;                               \
                                                                                  \
		if (!wait.key || gil_owns(object) || !wait_is_the_programs() ||   \
		    VISIT_IS_NESTED(CATEGORY_PTHREAD))                            \
			return JUMP(symbol, parameters);                          \
		struct visit visit = visit_enter(CATEGORY_PTHREAD, false);        \
		wait_begin(&wait, #symbol, site);                                 \
		int result = JUMP(symbol, parameters);                            \
		wait_end(&wait, visit, error_##errors(result));                   \
		return result;                                                    \
	}                                                                         \
	ALWAYS_INLINE SLOT_WRAPPER(symbol, int, parameters)                       \
	{                                                                         \
		if (LIKELY(is_free))                                              \
			return JUMP(symbol, parameters);                          \
		/* As `site`, it would be loaded before the test. */              \
		return slow_##symbol(ARGUMENTS_THEN(parameters, target, CALLER)); \
	}
#define DEFINE_WAIT(symbol, parameters, kind, errors) \
	DEFINE_RECORDED(symbol, parameters, kind##_is_free(object), kind##_wait(object), errors)
#define DEFINE_CONDITION(symbol, parameters, errors) \
	DEFINE_RECORDED(symbol, parameters, false, condition_wait(object, mutex), errors)

/* CPython waits for its GIL in this call, and `python_runtime` records that. */
static ALWAYS_INLINE bool try_as_gil_wait(const void *condition)
{
	if (LIKELY(!gil_owns(condition)))
		return false;
	gil_before_timed_wait(condition);
	return true;
}

static ALWAYS_INLINE bool try_as_gil_signal(const void *condition)
{
	if (LIKELY(!gil_owns(condition)))
		return false;
	gil_before_signal(condition);
	return true;
}

#define DEFINE_CONDITION_OR_GIL(symbol, parameters, errors) \
	DEFINE_RECORDED(symbol, parameters, try_as_gil_wait(object), condition_wait(object, mutex), errors)

#define DEFINE_WAKE_UNLESS(symbol, parameters, is_unheard, announce)            \
	OUT_OF_LINE(symbol, parameters)                                         \
	{                                                                       \
		announce(object);                                               \
		return JUMP(symbol, parameters);                                \
	}                                                                       \
	ALWAYS_INLINE SLOT_WRAPPER(symbol, int, parameters)                     \
	{                                                                       \
		if (LIKELY(is_unheard))                                         \
			return JUMP(symbol, parameters);                        \
		return slow_##symbol(ARGUMENTS_THEN(parameters, target, NULL)); \
	}
#define DEFINE_WAKE(symbol, parameters, announce) \
	DEFINE_WAKE_UNLESS(symbol, parameters, !may_be_watched(object), announce)
#define DEFINE_WAKE_OR_GIL(symbol, parameters, announce) \
	DEFINE_WAKE_UNLESS(symbol, parameters, try_as_gil_signal(object) || !may_be_watched(object), announce)

#define DEFINE_CREATE(symbol, parameters, ...)                                         \
	SLOT_WRAPPER(symbol, int, parameters)                                          \
	{                                                                              \
		struct start *start = start_prepare(routine, argument);                \
                                                                                       \
		if (!start)                                                            \
			return JUMP(symbol, parameters);                               \
		int result = SLOT_REAL(symbol)(__VA_ARGS__, (void *)start_run, start); \
		if (result)                                                            \
			start_discard(start);                                          \
		return result;                                                         \
	}

#define DEFINE_BY_HAND(...)
#define DEFINE_WRAPPER(symbol, type, parameters, kind, ...) DEFINE_##kind(symbol, parameters, __VA_ARGS__)

PTHREAD_SLOTS(DECLARE_SLOT)
PTHREAD_SLOTS(DEFINE_WRAPPER)

SLOT_WRAPPER(pthread_spin_init, int, (void *, object)(int, shared))
{
	if (shared)
		spin_note_shared();
	return SLOT_REAL(pthread_spin_init)(object, shared);
}

/* LLVM's OpenMP runtime parks its idle workers on condition variables. Its true waits have a category. */
static bool is_pool_of_workers(const struct link_map *object)
{
	return *object->l_name && binding_in(object, "__kmpc_fork_call", NULL);
}

static bool prepare_once(struct slot_found *slot)
{
	if (is_pool_of_workers(slot->object))
		return false;
	if (watcher_counts)
		return true;
	if (watch_prepare()) {
		say_once("out of memory; waits are not recorded");
		return false;
	}
	objects_prepare();
	thread_watch_own_end();
	return true;
}

DEFINE_SLOTS(pthread, PTHREAD_SLOTS, 2, .accept = prepare_once)

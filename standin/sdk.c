/* librocprofiler-sdk-roctx, as it answers with no tool attached. */
#include "abi/roctx.h"
#include "standin/shadowed.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Result, name, parameters, arguments, and our own answer. */
#define CALLS(X)                                                                           \
	X(void, roctxMarkA, (const char *message), (message), (void)0)                     \
	X(int, roctxRangePushA, (const char *message), (message), depth++)                 \
	X(int, roctxRangePop, (void), (), depth ? --depth : -1)                            \
	X(uint64_t, roctxRangeStartA, (const char *message), (message), ++last_id)         \
	X(void, roctxRangeStop, (uint64_t id), (id), (void)0)                              \
	X(int, roctxProfilerPause, (uint64_t tid), (tid), 0)                               \
	X(int, roctxProfilerResume, (uint64_t tid), (tid), 0)                              \
	X(int, roctxGetThreadId, (uint64_t * tid), (tid), store_thread_id(tid))            \
	X(int, roctxNameOsThread, (const char *name), (name), 0)                           \
	X(int, roctxNameHsaAgent, (const char *name, const void *agent), (name, agent), 0) \
	X(int, roctxNameHipDevice, (const char *name, int device), (name, device), 0)      \
	X(int, roctxNameHipStream, (const char *name, const void *stream), (name, stream), 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define DEFINE(result, name, parameters, arguments, answer)            \
	result name parameters                                         \
	{                                                              \
		return real_##name ? real_##name arguments : (answer); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

static __thread int depth;
static _Atomic uint64_t last_id;

static int store_thread_id(uint64_t *tid)
{
	*tid = (uint64_t)syscall(SYS_gettid);
	return 0;
}

CALLS(SHADOWED_POINTER)
CALLS(DEFINE)

__attribute__((constructor)) static void find_shadowed(void)
{
	shadowed_open((const char *const[]){ROCTX_SDK_NAMES, NULL});
	CALLS(SHADOWED_BIND)
}

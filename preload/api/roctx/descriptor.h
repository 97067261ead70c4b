/* ROCTX, in all its generations. */
#include "preload/api/roctx/absent.h"

/* clang-format off */
API(roctx, "ROCTX", CATEGORY_ROCTX, ROUTE_HANDLE,
	PROBE(roctxRangePushA)
	/*   symbol               result    parameters               recorded absent */
	CALL(roctxMarkA,          void,     (const char *, message), wrapped, )
	CALL(roctxRangePushA,     int,      (const char *, message), wrapped, roctx_absent_push())
	CALL(roctxRangePop,       int,      (void),                  wrapped, roctx_absent_pop())
	CALL(roctxRangeStartA,    uint64_t, (const char *, message), wrapped, roctx_absent_start())
	CALL(roctxRangeStop,      void,     (uint64_t, id),          wrapped, )
	CALL(roctxNameOsThread,   int,      (const char *, name),    wrapped, 0)
	CALL(roctxProfilerPause,  int,      (uint64_t, tid),         wrapped, 0)
	CALL(roctxProfilerResume, int,      (uint64_t, tid),         wrapped, 0)
)

/* The omnitrace user API, under both its prefixes. */
#include "abi/omnitrace.h"

/* clang-format off */
#define OMNITRACE_ANNOTATED (const char *, name)(const struct omnitrace_annotation *, annotations)(size_t, count)
/* The calls that go through the table of callbacks: symbol, parameters and entry. */
#define OMNITRACE_OPERATION_TABLE(X, prefix) \
	X(prefix##_start_trace,           (void),               START_TRACE) \
	X(prefix##_stop_trace,            (void),               STOP_TRACE) \
	X(prefix##_start_thread_trace,    (void),               START_THREAD_TRACE) \
	X(prefix##_stop_thread_trace,     (void),               STOP_THREAD_TRACE) \
	X(prefix##_push_region,           (const char *, name), PUSH_REGION) \
	X(prefix##_pop_region,            (const char *, name), POP_REGION) \
	X(prefix##_progress,              (const char *, name), PROGRESS) \
	X(prefix##_push_annotated_region, OMNITRACE_ANNOTATED,  PUSH_ANNOTATED_REGION) \
	X(prefix##_pop_annotated_region,  OMNITRACE_ANNOTATED,  POP_ANNOTATED_REGION) \
	X(prefix##_annotated_progress,    OMNITRACE_ANNOTATED,  ANNOTATED_PROGRESS)
#define OMNITRACE_CALL(symbol, parameters, ...) CALL(symbol, int, parameters, wrapped, OMNITRACE_NO_BINDING)
#define OMNITRACE_CALLS(prefix) \
	PROBE(prefix##_push_region) \
	OMNITRACE_OPERATION_TABLE(OMNITRACE_CALL, prefix) \
	OMNITRACE_CALL(prefix##_configure, \
		(int, mode)(struct omnitrace_callbacks, table)(struct omnitrace_callbacks *, former))

API(omnitrace, "omnitrace", CATEGORY_USER, ROUTE_HANDLE,
	OMNITRACE_CALLS(omnitrace_user)
	OMNITRACE_CALLS(rocprofsys_user)
)

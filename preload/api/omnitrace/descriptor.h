/* The omnitrace user API, under both its prefixes. */
#include "abi/omnitrace.h"

/* clang-format off */
#define OMNITRACE_CALL(symbol, parameters) CALL(symbol, int, parameters, wrapped, OMNITRACE_NO_BINDING)
#define OMNITRACE_ANNOTATED (const char *, name)(const struct omnitrace_annotation *, annotations)(size_t, count)
#define OMNITRACE_CALLS(prefix) \
	PROBE(prefix##_push_region) \
	OMNITRACE_CALL(prefix##_start_trace,           (void)) \
	OMNITRACE_CALL(prefix##_stop_trace,            (void)) \
	OMNITRACE_CALL(prefix##_start_thread_trace,    (void)) \
	OMNITRACE_CALL(prefix##_stop_thread_trace,     (void)) \
	OMNITRACE_CALL(prefix##_push_region,           (const char *, name)) \
	OMNITRACE_CALL(prefix##_pop_region,            (const char *, name)) \
	OMNITRACE_CALL(prefix##_progress,              (const char *, name)) \
	OMNITRACE_CALL(prefix##_push_annotated_region, OMNITRACE_ANNOTATED) \
	OMNITRACE_CALL(prefix##_pop_annotated_region,  OMNITRACE_ANNOTATED) \
	OMNITRACE_CALL(prefix##_annotated_progress,    OMNITRACE_ANNOTATED) \
	OMNITRACE_CALL(prefix##_configure, \
		(int, mode)(struct omnitrace_callbacks, table)(struct omnitrace_callbacks *, former))

API(omnitrace, "omnitrace", CATEGORY_USER, ROUTE_HANDLE,
	OMNITRACE_CALLS(omnitrace_user)
	OMNITRACE_CALLS(rocprofsys_user)
)

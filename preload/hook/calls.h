/*
 * The one table of intercepted calls. Exports, per-library thunks, the dlsym hook and wrapper declarations
 * all expand from it, so a new call is a row here and a `wrap_NAME` function in preload/.
 *
 * Every parameter and result travels as a whole word. Where revisions of an ABI differ, the row gives the
 * widest form: a narrower caller's surplus slots hold junk, which is copied and never read.
 * TABLE stands for a word, omnitrace's callbacks by value, and a word.
 */
#pragma once

#include <stdint.h>

typedef uintptr_t word;

/* clang-format off */
/*	  category  symbol                      words */
#define CALL_TABLE(X, ...) \
	X(ROCTX,   roctxMarkA,                      1, __VA_ARGS__) \
	X(ROCTX,   roctxRangePushA,                 1, __VA_ARGS__) \
	X(ROCTX,   roctxRangePop,                   0, __VA_ARGS__) \
	X(ROCTX,   roctxRangeStartA,                1, __VA_ARGS__) \
	X(ROCTX,   roctxRangeStop,                  1, __VA_ARGS__) \
	X(ROCTX,   roctxNameOsThread,               1, __VA_ARGS__) \
	X(USER,    omnitrace_user_start_trace,            0, __VA_ARGS__) \
	X(USER,    omnitrace_user_stop_trace,             0, __VA_ARGS__) \
	X(USER,    omnitrace_user_start_thread_trace,     0, __VA_ARGS__) \
	X(USER,    omnitrace_user_stop_thread_trace,      0, __VA_ARGS__) \
	X(USER,    omnitrace_user_push_region,            1, __VA_ARGS__) \
	X(USER,    omnitrace_user_pop_region,             1, __VA_ARGS__) \
	X(USER,    omnitrace_user_progress,               1, __VA_ARGS__) \
	X(USER,    omnitrace_user_push_annotated_region,  3, __VA_ARGS__) \
	X(USER,    omnitrace_user_pop_annotated_region,   3, __VA_ARGS__) \
	X(USER,    omnitrace_user_annotated_progress,     3, __VA_ARGS__) \
	X(USER,    omnitrace_user_configure,              TABLE, __VA_ARGS__) \
	X(USER,    rocprofsys_user_start_trace,           0, __VA_ARGS__) \
	X(USER,    rocprofsys_user_stop_trace,            0, __VA_ARGS__) \
	X(USER,    rocprofsys_user_start_thread_trace,    0, __VA_ARGS__) \
	X(USER,    rocprofsys_user_stop_thread_trace,     0, __VA_ARGS__) \
	X(USER,    rocprofsys_user_push_region,           1, __VA_ARGS__) \
	X(USER,    rocprofsys_user_pop_region,            1, __VA_ARGS__) \
	X(USER,    rocprofsys_user_progress,              1, __VA_ARGS__) \
	X(USER,    rocprofsys_user_push_annotated_region, 3, __VA_ARGS__) \
	X(USER,    rocprofsys_user_pop_annotated_region,  3, __VA_ARGS__) \
	X(USER,    rocprofsys_user_annotated_progress,    3, __VA_ARGS__) \
	X(USER,    rocprofsys_user_configure,             TABLE, __VA_ARGS__) \
	X(ROCTX,   roctxProfilerPause,              1, __VA_ARGS__) \
	X(ROCTX,   roctxProfilerResume,             1, __VA_ARGS__) \
	X(ONNXIFI, onnxGetBackendIDs,               2, __VA_ARGS__) \
	X(ONNXIFI, onnxReleaseBackendID,            1, __VA_ARGS__) \
	X(ONNXIFI, onnxGetBackendInfo,              4, __VA_ARGS__) \
	X(ONNXIFI, onnxGetBackendCompatibility,     3, __VA_ARGS__) \
	X(ONNXIFI, onnxInitBackend,                 3, __VA_ARGS__) \
	X(ONNXIFI, onnxReleaseBackend,              1, __VA_ARGS__) \
	X(ONNXIFI, onnxInitEvent,                   2, __VA_ARGS__) \
	X(ONNXIFI, onnxSignalEvent,                 1, __VA_ARGS__) \
	X(ONNXIFI, onnxGetEventState,               2, __VA_ARGS__) \
	X(ONNXIFI, onnxWaitEvent,                   1, __VA_ARGS__) \
	X(ONNXIFI, onnxReleaseEvent,                1, __VA_ARGS__) \
	X(ONNXIFI, onnxInitGraph,                   9, __VA_ARGS__) \
	X(ONNXIFI, onnxSetGraphIO,                  5, __VA_ARGS__) \
	X(ONNXIFI, onnxRunGraph,                    3, __VA_ARGS__) \
	X(ONNXIFI, onnxReleaseGraph,                1, __VA_ARGS__) \
	X(ONNXIFI, onnxGetExtensionFunctionAddress, 3, __VA_ARGS__) \
	X(ONNXIFI, onnxSetIOAndRunGraph,            7, __VA_ARGS__) \
	X(ONNXIFI, onnxReleaseTraceEvents,          1, __VA_ARGS__) \
	X(ONNXIFI, onnxWaitEventFor,                6, __VA_ARGS__) \
	X(ONNXIFI, onnxSetOption,                   2, __VA_ARGS__) \
	X(ONNXIFI, onnxGetOption,                   3, __VA_ARGS__) \
	X(ONNXIFI, onnxGetCurrentBatchSize,         1, __VA_ARGS__)

enum call {
#define X(category, symbol, words, ...) CALL_##symbol,
	CALL_TABLE(X, )
#undef X
	CALL_COUNT
};
/* clang-format on */

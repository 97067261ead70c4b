/*
 * ONNXIFI, in its onnx and foxi revisions. Where they differ, a row has the widest form: a narrower caller's
 * surplus parameters hold junk, which is passed on and never read.
 */
#include "abi/onnxifi.h"

/* clang-format off */
#define ONNXIFI_CALL(symbol, parameters, recorded) \
	CALL(symbol, int32_t, parameters, recorded, ONNXIFI_BACKEND_UNAVAILABLE)
#define ONNXIFI_PLAIN(...) layered(arg_signed("status", result), __VA_ARGS__)

API(onnxifi, "ONNXIFI", CATEGORY_ONNXIFI, ROUTE_LAYERED,
	PROBE(onnxGetBackendIDs)
	CALL(onnxGetBackendIDs, int32_t, (onnxifi_handle *, ids)(size_t *, count),
		layered(arg_signed("status", result), arg_unsigned("backends", ONNXIFI_OUTPUT(result, count))),
		(count ? *count = 0 : 0, ids ? ONNXIFI_SUCCESS : ONNXIFI_FALLBACK))
	ONNXIFI_CALL(onnxReleaseBackendID, (onnxifi_handle, id), ONNXIFI_PLAIN(arg_pointer("backend_id", id)))
	ONNXIFI_CALL(onnxGetBackendInfo, (onnxifi_handle, id)(int32_t, info)(void *, value)(size_t *, size),
		ONNXIFI_PLAIN(arg_pointer("backend_id", id), arg_signed("info", info)))
	ONNXIFI_CALL(onnxGetBackendCompatibility, (onnxifi_handle, id)(size_t, model_size)(const void *, model),
		ONNXIFI_PLAIN(arg_pointer("backend_id", id), arg_unsigned("model_size", model_size)))
	ONNXIFI_CALL(onnxInitBackend,
		(onnxifi_handle, id)(const uint64_t *, properties)(onnxifi_handle *, backend), wrapped)
	ONNXIFI_CALL(onnxReleaseBackend, (onnxifi_handle, backend), ONNXIFI_PLAIN(arg_pointer("backend", backend)))
	ONNXIFI_CALL(onnxInitEvent, (onnxifi_handle, backend)(onnxifi_handle *, event),
		ONNXIFI_PLAIN(arg_pointer("backend", backend), arg_pointer("event", ONNXIFI_OUTPUT(result, event))))
	ONNXIFI_CALL(onnxSignalEvent, (onnxifi_handle, event), ONNXIFI_PLAIN(arg_pointer("event", event)))
	ONNXIFI_CALL(onnxGetEventState, (onnxifi_handle, event)(int32_t *, state), wrapped)
	ONNXIFI_CALL(onnxWaitEvent, (onnxifi_handle, event), wrapped)
	ONNXIFI_CALL(onnxReleaseEvent, (onnxifi_handle, event), wrapped)
	/* 6 to 9 parameters. The fifth and the eighth are 32 bits in some revisions and pointers in others. */
	ONNXIFI_CALL(onnxInitGraph,
		(onnxifi_handle, backend)(const uint64_t *, properties)(size_t, model_size)(const void *, model)
		(uintptr_t, weight_count)(const void *, weights)(onnxifi_handle *, graph)
		(uintptr_t, eighth)(void *, weight_reader), wrapped)
	ONNXIFI_CALL(onnxSetGraphIO, (onnxifi_handle, graph)(uint32_t, input_count)(const void *, inputs)
		(uint32_t, output_count)(const void *, outputs), wrapped)
	ONNXIFI_CALL(onnxRunGraph, (onnxifi_handle, graph)(const struct onnxifi_fence *, input_fence)
		(struct onnxifi_fence *, output_fence), wrapped)
	ONNXIFI_CALL(onnxReleaseGraph, (onnxifi_handle, graph), wrapped)
	ONNXIFI_CALL(onnxGetExtensionFunctionAddress,
		(onnxifi_handle, id)(const char *, name)(void (**)(void), address), wrapped)
	/* 6 or 7 parameters, so the list is no more than a number until something shows that it is there. */
	ONNXIFI_CALL(onnxSetIOAndRunGraph, (onnxifi_handle, graph)(uint32_t, input_count)(const void *, inputs)
		(uint32_t, output_count)(const void *, outputs)(struct onnxifi_fence *, output_fence)
		(uintptr_t, trace_list), wrapped)
	ONNXIFI_CALL(onnxReleaseTraceEvents, (uintptr_t, trace_list), wrapped)
	/* 4 or 6 parameters. */
	ONNXIFI_CALL(onnxWaitEventFor, (onnxifi_handle, event)(uint32_t, timeout_ms)(int32_t *, state)
		(int32_t *, outcome)(char *, message)(size_t *, message_size), wrapped)
	ONNXIFI_CALL(onnxSetOption, (const char *, name)(const char *, value),
		ONNXIFI_PLAIN(arg_string("option", onnxifi_succeeded(result) ? name : NULL),
			      arg_string("value", onnxifi_succeeded(result) ? value : NULL)))
	ONNXIFI_CALL(onnxGetOption, (const char *, name)(char *, value)(size_t *, size),
		ONNXIFI_PLAIN(arg_string("option", onnxifi_succeeded(result) ? name : NULL)))
	ONNXIFI_CALL(onnxGetCurrentBatchSize, (int64_t *, batch_size),
		ONNXIFI_PLAIN(arg_signed("batch_size", ONNXIFI_OUTPUT(result, batch_size))))
)

/* As much of the ONNXIFI ABI as the tracer reads, for the onnx and foxi revisions since ONNX 1.3. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	ONNXIFI_SUCCESS = 0,
	ONNXIFI_FALLBACK = 1, /* not an error */
	ONNXIFI_INVALID_EVENT = 0x108,
	ONNXIFI_BACKEND_UNAVAILABLE = 0x405,
	ONNXIFI_EVENT_PENDING = 0x16bd,
	ONNXIFI_EVENT_SIGNALLED = 0x3395,
	ONNXIFI_FENCE_EVENT = 0,
	ONNXIFI_TENSOR_TAG = 0x43dfbf69,
	ONNXIFI_FENCE_TAG = 0x23e08aab,
};

/* A backend ID, backend, graph or event. It is a `void *` that only the backend may follow. */
typedef uintptr_t onnxifi_handle;

static inline bool onnxifi_succeeded(int32_t status)
{
	return (uint32_t)status <= ONNXIFI_FALLBACK;
}

/* What a call stored through `pointer`; 0 where its status does not say that it stored anything. */
#define ONNXIFI_OUTPUT(status, pointer) (onnxifi_succeeded(status) && (pointer) ? *(pointer) : 0)

/* The part that all revisions of a tensor descriptor share. */
struct onnxifi_tensor {
	int32_t tag;
	const char *name;
	uint64_t data_type;
	uint64_t memory_type;
	uint32_t dimensions;
	const uint64_t *shape;
};

/* The whole descriptor's size in each revision. */
#define ONNXIFI_TENSOR_STRIDES 56, 72, 88, 96

struct onnxifi_fence {
	int32_t tag;
	uint64_t type;
	onnxifi_handle event;
};

/* In T0 the count is the low half of its word and the events are a flat array; later they are pointers. */
struct onnxifi_trace_list {
	uint64_t count;
	uintptr_t events;
};

/* An event in T0 and T1. */
struct onnxifi_early_trace_event {
	uintptr_t name;
	char type;
	uint64_t timestamp;
	uint32_t lane;
};

/* An event in T2. */
struct onnxifi_trace_event {
	char name[33];
	char type;
	uint64_t timestamp;
	uint32_t lane;
	uint64_t duration;
};

/*
 * What we use of ONNX Runtime's C API. All of it lies in one table of functions, to which each release only
 * appends. Its objects are opaque, and a status is NULL unless the call failed.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ORT_ENTRY_POINT "OrtGetApiBase"
#define ORT_PYTHON_MODULE "onnxruntime_pybind11_state"

typedef struct ort_status ort_status;

struct ort_api_base {
	const void *(*get_api)(uint32_t version);
	const char *(*get_version)(void);
};

struct ort_allocator {
	uint32_t version;
	void *(*allocate)(struct ort_allocator *self, size_t bytes);
	void (*release)(struct ort_allocator *self, void *memory);
	const void *(*describe)(const struct ort_allocator *self);
};

typedef void (*ort_run_callback)(void *data, void **outputs, size_t count, ort_status *status);

/* Places in the table. `SharingWeights` is short for `WithPrepackedWeightsContainer`. */
enum {
	ORT_GetErrorCode = 1,
	ORT_CreateEnv = 3,
	ORT_CreateEnvWithCustomLogger = 4,
	ORT_CreateSession = 7,
	ORT_CreateSessionFromArray = 8,
	ORT_Run = 9,
	ORT_CreateSessionOptions = 10,
	ORT_CloneSessionOptions = 12,
	ORT_EnableProfiling = 14,
	ORT_DisableProfiling = 15,
	ORT_RunOptionsGetRunTag = 45,
	ORT_ReleaseEnv = 92,
	ORT_ReleaseStatus = 93,
	ORT_ReleaseSession = 95,
	ORT_ReleaseSessionOptions = 100,
	ORT_SessionEndProfiling = 110,
	ORT_CreateEnvWithGlobalThreadPools = 119,
	ORT_RunWithBinding = 133,
	ORT_SessionGetProfilingStartTimeNs = 146,
	ORT_CreateEnvWithCustomLoggerAndGlobalThreadPools = 151,
	ORT_CreateSessionSharingWeights = 168,
	ORT_CreateSessionFromArraySharingWeights = 169,
	ORT_RunAsync = 260,
	ORT_CreateEnvWithOptions = 406
};

/* Those that we call and do not wrap. */
typedef int GetErrorCode_function(const ort_status *status);
typedef ort_status *CreateSessionOptions_function(void **options);
typedef ort_status *RunOptionsGetRunTag_function(const void *options, const char **tag);
typedef void ReleaseStatus_function(ort_status *status);

enum {
	ORT_FAIL = 1,
	/* A session's profile takes no more. */
	ORT_PROFILE_EVENTS_MAX = 1000000
};

/* Python's exceptions, in the order of their error codes from 1. */
#define ORT_PYTHON_ERRORS                                                                      \
	"Fail", "InvalidArgument", "NoSuchFile", "NoModel", "EngineError", "RuntimeException", \
		"InvalidProtobuf", "ModelLoaded", "NotImplemented", "InvalidGraph", "EPFail",  \
		"ModelLoadCanceled", "ModelRequiresCompilation", "NotFound"

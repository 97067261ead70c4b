/*
 * The functions of the runtime's tables that we replace. They are made as slots are, so that each copy of the
 * library has entries of its own. A target's context is the table that the function came from.
 */
#pragma once

#include "preload/hook/slots.h"

/* clang-format off */
#define ORT_BY_PATH (const void *, environment)(const char *, path)(void *, options)
#define ORT_BY_BYTES (const void *, environment)(const void *, model)(size_t, bytes)(void *, options)
#define ORT_RUN \
	(void *, handle)(const void *, options)(const void *, input_names)(const void *, inputs)(size_t, input_count) \
	(const void *, output_names)(size_t, output_count)(void **, outputs)

#define ORT_CREATE_CALLS(CALL) \
	CALL(CreateSession,          ort_status *, ORT_BY_PATH(void **, made),  path, 0) \
	CALL(CreateSessionFromArray, ort_status *, ORT_BY_BYTES(void **, made), NULL, bytes) \
	CALL(CreateSessionSharingWeights, ort_status *, ORT_BY_PATH(void *, weights)(void **, made), path, 0) \
	CALL(CreateSessionFromArraySharingWeights, ort_status *, \
		ORT_BY_BYTES(void *, weights)(void **, made), NULL, bytes)

#define ORT_RUN_CALLS(CALL) \
	CALL(Run,            ort_status *, ORT_RUN, ) \
	CALL(RunWithBinding, ort_status *, (void *, handle)(const void *, options)(const void *, binding), )

#define ORT_LOGGER (function, logger)(void *, data)
#define ORT_LOG (int, level)(const char *, name)

#define ORT_ENVIRONMENT_CALLS(CALL) \
	CALL(CreateEnv,                      ort_status *, ORT_LOG(void **, made), ) \
	CALL(CreateEnvWithCustomLogger,      ort_status *, ORT_LOGGER ORT_LOG(void **, made), ) \
	CALL(CreateEnvWithGlobalThreadPools, ort_status *, ORT_LOG(const void *, pools)(void **, made), ) \
	CALL(CreateEnvWithCustomLoggerAndGlobalThreadPools, ort_status *, \
		ORT_LOGGER ORT_LOG(const void *, pools)(void **, made), ) \
	CALL(CreateEnvWithOptions,           ort_status *, (const void *, options)(void **, made), )

#define ORT_TABLE_CALLS(CALL) \
	ORT_ENVIRONMENT_CALLS(CALL) \
	CALL(ReleaseEnv,            void,         (void *, environment), ) \
	ORT_CREATE_CALLS(CALL) \
	ORT_RUN_CALLS(CALL) \
	CALL(RunAsync,              ort_status *, ORT_RUN(ort_run_callback, callback)(void *, data), ) \
	CALL(ReleaseSession,        void,         (void *, handle), ) \
	CALL(EnableProfiling,       ort_status *, (void *, options)(const char *, prefix), ) \
	CALL(DisableProfiling,      ort_status *, (void *, options), ) \
	CALL(CloneSessionOptions,   ort_status *, (const void *, options)(void **, made), ) \
	CALL(ReleaseSessionOptions, void,         (void *, options), ) \
	CALL(SessionEndProfiling,   ort_status *, (void *, handle)(struct ort_allocator *, allocator)(char **, path), ) \
	CALL(SessionGetProfilingStartTimeNs, ort_status *, (const void *, handle)(uint64_t *, ns), )

#define ORT_CALLS(CALL) \
	CALL(GetApiBase, const struct ort_api_base *, (void), ) \
	CALL(GetApi,     const void *,                (uint32_t, version), ) \
	ORT_TABLE_CALLS(CALL)
/* clang-format on */

ORT_CALLS(DECLARE_SLOT)

/* A function of one of the runtime's own tables. */
#define ORT_FUNCTION(table, symbol) ((symbol##_function *)((const function *)(table))[ORT_##symbol])

/* calls.c: the wrappers. */
struct slot_table ort_calls_slots(void);

/* Our copy of what the runtime gave. If there can be none, that is said, and the program gets the original.
 */
const struct ort_api_base *ort_base_copy(const struct ort_api_base *base);
const void *ort_table_copy(const void *table);
/* Changes the count of references to the one environment of the table's library, and returns what it then is.
 */
int ort_count_environment(const void *table, int change);

/* Calls through a table of ONNX Runtime's. */
#pragma once

#include "abi/onnxruntime.h"

const struct ort_api_base *OrtGetApiBase(void);

#define ORT_CALL(api, name, type) ((__typeof__(type) *)((void *const *)(api))[ORT_##name])

static inline void *ort_create(const void *api, void *options)
{
	void *session;

	ORT_CALL(api, CreateSession, void *(void *, const char *, void *, void **))
	(NULL, "/", options, &session);
	return session;
}

static inline void ort_run(const void *api, void *session)
{
	ORT_CALL(api, Run, void *(void *, void *, void *, void *, size_t, void *, size_t, void *))
	(session, NULL, NULL, NULL, 0, NULL, 0, NULL);
}

static inline void ort_release(const void *api, void *session)
{
	ORT_CALL(api, ReleaseSession, void(void *))(session);
}

/* Sessions and their runs, as C's wrappers and Python's both record them. Any of the program's threads. */
#pragma once

#include "preload/api/onnxruntime/profile.h"
#include "preload/hook/visit.h"

struct session {
	uint64_t number; /* from 1, in the order of creation */
	struct profile profile;
	uint32_t generation; /* in which it was made */
};

/* NULL if its creation was not seen. */
struct session *session_find(const void *handle);
/* Ends the profiles of the sessions that the program has not released. A `context` picks those of one
 * environment, which is about to go. */
void sessions_end_profiles(const struct language *language, const void *context);

/* The wrappers keep the visit, since it belongs to their frame. These record its push. */
uint64_t session_push_creation(const void *site, const char *path, size_t bytes);
void session_push(const char *name, const void *site, const struct session *session, const char *tag);
/* `profile` has been through profile_start(). */
void session_add(const void *handle, uint64_t number, const struct profile *profile);
/* Before the runtime frees it. */
void session_release(struct session *session);

/* Returns the id of the async range. Both also tell the session's profile. */
uint64_t session_start_async(const void *site, struct session *session, const char *tag);
void session_stop_async(struct session *session, uint64_t id, int status);

static inline struct profile *profile_of(struct session *session)
{
	return session && session->profile.language ? &session->profile : NULL;
}

static ALWAYS_INLINE void session_end_visit(struct visit visit, int status)
{
	VISIT_END(visit, arg_signed("status", status));
}

/*
 * A session's profile, which is the runtime's only account of its nodes. It is kept in memory, is written
 * when it ends, and cannot begin again. With LIBTRACE_BACKEND_EVENTS we turn it on unless the program has,
 * and end it when the session is released or the process exits. Any of the program's threads.
 */
#pragma once

#include "preload/api/onnxruntime/profile_file.h"

/* How the runtime is reached. */
struct language {
	/* Ends the profile, and gives its path or an empty text. */
	void (*end_profile)(void *handle, const void *context, char path[PATH_BYTES]);
	/* Lets other threads run for a moment. */
	void (*rest)(void);
	/* Has sessions_end_profiles() called as this process ends. It is asked before each session's first
	 * run. */
	void (*watch_exit)(void);
};

struct profile {
	const struct language *language; /* NULL if there is no profile to read */
	void *handle;
	const void *context; /* the language's own */
	uint64_t session;
	bool is_ours;      /* so the program must not learn of it */
	bool has_no_place; /* which has been said */
	struct profile_file file;
	uint64_t start_ns;      /* on the monotonic clock */
	int64_t wall_offset_ns; /* as it was then, or 0 if the runtime does not use the wall clock */
	_Atomic uint64_t use;   /* see profile.c */
};

/* `model` is the path, or NULL. */
bool profile_is_wanted(const char *model);

/*
 * Options are changed in place while a session is made, since some releases' copies of them lack the custom
 * operators. So threads that share options take turns. Between these, the runtime opens the file.
 */
struct borrowed_options {
	_Atomic uint64_t *lock;  /* NULL if an outer call of this thread has it */
	char prefix[PATH_BYTES]; /* for our file; empty if there can be none */
};

void profile_borrow_options(struct borrowed_options *borrowed, const void *options,
			    const struct language *language, uint64_t session);
/* Also if no session was made. */
void profile_return_options(struct borrowed_options *borrowed, struct profile *profile);
/* `start_ns` is what the runtime says, which is 0 if it keeps no profile. */
void profile_start(struct profile *profile, uint64_t start_ns);

/* Both take NULL. */
void profile_enter_run(struct profile *profile);
void profile_leave_run(struct profile *profile);

void profile_end(struct profile *profile);
/* Other threads may still be running the session. If they go on, the profile is given up. */
void profile_end_unreleased(struct profile *profile);
/* The program has ended a profile of its own. */
void profile_was_written(struct profile *profile, const char *path);
/* For a language's `rest`. */
void profile_sleep(void);

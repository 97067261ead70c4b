/* All that the program's threads ask of the collector. collector/collection.c implements it. */
#pragma once

#include "runtime/capture.h"

enum drain_kind {
	DRAIN_ROUTINE,
	DRAIN_TIMED,    /* also looks for new modules, and for threads that ended unannounced */
	DRAIN_SNAPSHOT, /* also saves what the flight recorder holds */
	DRAIN_FINAL,
};

/* At start-up, once the pool exists: creates the files. The clock's line starts at `first`. */
int collection_open(struct capture *capture, const char *directory, const char *name,
		    struct clock_triple first);
/* At exit: the final drain, with a bounded wait. */
void collection_close(void);

/* Starts the collector thread, if it is not running and may be started. */
void collection_start_thread(void);
bool collection_has_thread(void);
/* False if there is no collector thread: the caller must drain by itself. */
bool collection_try_wake(void);
/* Drains on the calling thread. -ETIMEDOUT if another thread's drain is stuck. */
int collection_drain_here(enum drain_kind kind);

/* Held across a fork, it keeps the collector out of the loader, whose lock the child would inherit. */
pthread_mutex_t *collection_fork_lock(void);
/* In a forked child. Both are safe whatever the fork interrupted, collection_forget() included. */
void collection_close_files(void);
void collection_forget(void);

/*
 * All that the program's threads ask of a collector, which is opaque to them: to start, to wake, or to drain
 * on the calling thread. collector/ implements it, in collection.c, drain.c, control.c and retire.c.
 */
#pragma once

#include "runtime/capture.h"

enum drain_kind {
	DRAIN_ROUTINE,
	DRAIN_TIMED,    /* also looks for new modules, and for threads that ended unannounced */
	DRAIN_SNAPSHOT, /* also saves what the flight recorder holds */
	DRAIN_FINAL,
};

/* At start-up: gives the capture's rings a collector, and creates its files. Its clock starts at `first`. */
int collection_open(struct capture *capture, const struct capture_facts *facts, const char *directory,
		    const char *name, struct clock_triple first);
/* At exit: the final drain, with a bounded wait. */
void collection_close(struct collector *collector, int exit_status);

/* Starts the collector thread, if it is not running and may be started. */
void collection_start_thread(struct collector *collector);
bool collection_has_thread(const struct collector *collector);
/* False if there is no collector thread: the caller must drain by itself. */
bool collection_try_wake(struct collector *collector);
/* Drains on the calling thread. -ETIMEDOUT if another thread's drain is stuck. */
int collection_drain_here(struct collector *collector, enum drain_kind kind);
/* Carries out what `tracectl pause`, `resume` and `snapshot` have asked for. */
void collection_answer(struct collector *collector);

/*
 * If LOADED_LATE, after collection_close(): ends the collector's work for good, and closes its files. False
 * if it is stuck, and must be left as it is.
 */
bool collection_try_retire(struct collector *collector);
/* Frees the rings of a retired collector that no thread can reach and, with the last of them, itself. */
bool collection_try_free(struct collector *collector);

/* In a forked child. It is safe whatever the fork interrupted, collection_open() included. */
void collection_close_files(struct collector *collector);

/*
 * A lock around work that may wait for a disk: start-up, extending the ring file, a drain. Its holder is
 * undisturbed. Others wait with their signals open, for as long as the work goes on: neither a stop of the
 * process nor a crowd of threads ends their patience, only a holder that is blocked for a second.
 */
#pragma once

#include "runtime/system.h"

struct work_lock {
	_Atomic uint32_t holder;   /* a thread's id, or 0 */
	_Atomic uint32_t progress; /* moves with each step of the work, and at its end */
	_Atomic uint32_t stuck_at; /* 1 + the progress at which someone gave up, so that nobody waits anew */
	uint32_t generation;       /* that it belongs to; 0 for one that no child inherits */
};

/* A thread meets an inherited one only if a signal handler forked, and returned in the child. */
bool work_is_inherited(const struct work_lock *lock);

/* An inherited lock cannot be taken. */
bool work_try_lock(struct work_lock *lock, struct undisturbed *saved);
void work_unlock(struct work_lock *lock, const struct undisturbed *saved);

/*
 * Waits for the work to progress, or to change `*word` from `seen`. -ETIMEDOUT if it is stuck, and -EAGAIN if
 * nobody has begun it within a second.
 */
int work_await(struct work_lock *lock, _Atomic uint32_t *word, uint32_t seen);
/* The same, for the lock to be released. False if the work is stuck. */
bool work_await_holder(struct work_lock *lock);

#include "runtime/work_lock.h"

#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/test_point.h"

#include <stdio.h>

enum {
	/* A stop of the process uses up one slice, however long it lasts. */
	SLICES_PER_SECOND = 10,
	/* For a holder that is ready to run, and gets no processor. */
	MOST_SECONDS = 30
};

bool work_is_inherited(const struct work_lock *lock)
{
	return lock->generation && lock->generation != fork_generation();
}

bool work_try_lock(struct work_lock *lock, struct undisturbed *saved)
{
	if (atomic_load(&lock->holder))
		return false;
	undisturbed_begin(saved);
	/* The epoch page must be wiped in children before a lock in it is taken. */
	fork_generation();
	/* Pairs with work_unlock(). */
	if (!work_is_inherited(lock) &&
	    atomic_compare_exchange_strong(&lock->holder, &(uint32_t){0}, (uint32_t)identity_tid()))
		return true;
	undisturbed_end(saved);
	return false;
}

void work_unlock(struct work_lock *lock, const struct undisturbed *saved)
{
	atomic_fetch_add(&lock->progress, 1);
	atomic_store(&lock->holder, 0);
	futex_wake_all(&lock->holder);
	undisturbed_end(saved);
}

/* Without /proc, we must assume so. */
static bool is_blocked(uint32_t tid)
{
	char path[48];
	char status[64];
	const char *name_end;

	snprintf(path, sizeof(path), "/proc/self/task/%u/stat", tid);
	read_small_file(path, status, sizeof(status));
	name_end = strrchr(status, ')');
	return !name_end || name_end[2] == 'S' || name_end[2] == 'D';
}

int work_await(struct work_lock *lock, _Atomic uint32_t *word, uint32_t seen)
{
	uint32_t progress = atomic_load(&lock->progress);
	int cancel_state;

	TEST_POINT("wait");
	for (int slice = 1; atomic_load(&lock->stuck_at) != progress + 1; slice++) {
		uint64_t deadline_ns = monotonic_ns() + NS_PER_SECOND / SLICES_PER_SECOND;
		uint32_t holder;

		while (atomic_load(word) == seen && !work_is_inherited(lock) &&
		       !futex_wait_until(word, seen, deadline_ns))
			;
		holder = atomic_load(&lock->holder);
		if (atomic_load(word) != seen || atomic_load(&lock->progress) != progress ||
		    work_is_inherited(lock))
			return 0;
		if (slice % SLICES_PER_SECOND)
			continue;
		if (!holder)
			return -EAGAIN;
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		if (slice == MOST_SECONDS * SLICES_PER_SECOND || is_blocked(holder))
			atomic_store(&lock->stuck_at, progress + 1);
		pthread_setcancelstate(cancel_state, NULL);
	}
	return atomic_load(&lock->progress) == progress ? -ETIMEDOUT : 0;
}

bool work_await_holder(struct work_lock *lock)
{
	uint32_t holder = atomic_load(&lock->holder);

	return !holder || work_await(lock, &lock->holder, holder) != -ETIMEDOUT;
}

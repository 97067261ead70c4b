/* Using the system from inside someone else's process, without that process noticing. Any thread. */
#pragma once

#include "format/ring.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/types.h>

/*
 * Between these, a program's thread runs no signal handler and cannot be cancelled. SIGTERM, SIGINT and
 * SIGHUP still end a program that does not handle them, since the thread may wait for a disk for good.
 */
struct undisturbed {
	sigset_t mask;
	int cancel_state;
};

/* What is needed to record calls of the C library, which may come from anywhere. */
extern THREAD_LOCAL struct thread_context {
	/* Not 0 on a thread of ours, or an undisturbed one: a call then comes from what we have called. */
	uint8_t own_work;
	/* Its latest event may have come from a signal handler, or from within the program's malloc(). */
	bool may_be_in_malloc;
} thread_context __attribute__((visibility("hidden")));

void undisturbed_begin(struct undisturbed *saved);
/* Blocks those three too, for a new thread to inherit. */
void undisturbed_begin_deaf(struct undisturbed *saved);
void undisturbed_end(const struct undisturbed *saved);

uint64_t monotonic_ns(void);
/* -ETIMEDOUT once `deadline_ns`, on the monotonic clock, has passed. Both work across processes. */
int futex_wait_until(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns);
void futex_wake_all(_Atomic uint32_t *word);
/* Asks the kernel, and says no unless that has read it. It may change errno. */
bool address_is_readable(uintptr_t address);

/*
 * Has `ends(value)` called as this thread ends, where the C library can arrange that safely. `key` starts as
 * 0, and belongs to `ends`.
 */
void call_at_thread_end(_Atomic uint32_t *key, void (*ends)(void *), void *value);

static inline uint64_t usage_page_faults(const struct rusage *usage)
{
	return (uint64_t)(usage->ru_minflt + usage->ru_majflt);
}

static inline uint64_t usage_context_switches(const struct rusage *usage)
{
	return (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);
}

uint64_t hash_text(const char *text, uint64_t seed);
/* Reads at most `capacity - 1` bytes and terminates them. Returns how many. */
size_t read_small_file(const char *path, char *text, size_t capacity);
int make_directories(char *path);
int path_format(char path[PATH_BYTES], const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A file that we keep open, although the program may close the descriptor and reuse its number. */
struct held_file {
	int fd;
	int flags;
	dev_t device;
	ino_t inode;
	char path[PATH_BYTES];
};

/* `path` is set beforehand. */
int held_open(struct held_file *file, int flags, mode_t mode);
/* The descriptor, checked and if need be reopened. */
int held_descriptor(struct held_file *file);
/* Refuses to pass RLIMIT_FSIZE, which would raise SIGXFSZ. */
int held_write(struct held_file *file, const void *bytes, size_t size, uint64_t offset);
void held_close(struct held_file *file);

#include "runtime/system.h"

#include "runtime/fork.h"
#include "runtime/test_point.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	DESCRIPTOR_CEILING = 1024,
	DESCRIPTORS_HELD = 8,
	/* For later keys, the C library allocates. */
	KEYS_IN_THREAD = 32
};

THREAD_LOCAL struct thread_context thread_context;

static void block(sigset_t *signals, struct undisturbed *saved)
{
	/* A sandbox answers forbidden system calls from its SIGSYS handler; blocked, the signal kills. */
	sigdelset(signals, SIGSYS);
	pthread_sigmask(SIG_BLOCK, signals, &saved->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
	thread_context.own_work++;
}

void undisturbed_begin(struct undisturbed *saved)
{
	static const int ending[] = {SIGTERM, SIGINT, SIGHUP};
	struct sigaction action;
	sigset_t signals;

	sigfillset(&signals);
	for (size_t i = 0; i < COUNT_OF(ending); i++)
		if (!sigaction(ending[i], NULL, &action) && action.sa_handler == SIG_DFL)
			sigdelset(&signals, ending[i]);
	block(&signals, saved);
}

void undisturbed_begin_deaf(struct undisturbed *saved)
{
	sigset_t signals;

	sigfillset(&signals);
	block(&signals, saved);
}

void undisturbed_end(const struct undisturbed *saved)
{
	thread_context.own_work--;
	pthread_setcancelstate(saved->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}

uint64_t monotonic_ns(void)
{
	return (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

int futex_wait_until(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);
	long failed = syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected, &deadline, NULL,
			      FUTEX_BITSET_MATCH_ANY);

	return failed && errno == ETIMEDOUT ? -ETIMEDOUT : 0;
}

void futex_wake_all(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/*
 * It compares a word and moves no waiter. Sandboxes that forbid process_vm_readv() allow it, and it has no
 * deadline that a preload which fakes the time could spoil.
 */
bool address_is_readable(uintptr_t address)
{
	uintptr_t word = address & -(uintptr_t)sizeof(uint32_t);

	return !syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, word, 0) || errno == EAGAIN;
}

/* Not by pthread_once(), which a child of _Fork may find running for good. `key` holds 1 + the key. */
void call_at_thread_end(_Atomic uint32_t *key, void (*ends)(void *), void *value)
{
	uint32_t found = atomic_load(key);
	pthread_key_t made;

	if (!found && !pthread_key_create(&made, ends)) {
		TEST_POINT("thread.key_made");
		if (atomic_compare_exchange_strong(key, &found, made + 1))
			found = made + 1;
		else
			pthread_key_delete(made);
	}
	if (found && (found <= KEYS_IN_THREAD || (fork_spared_libc() && !thread_context.may_be_in_malloc)))
		pthread_setspecific(found - 1, value);
}

AT_LOAD uint64_t hash_text(const char *text, uint64_t seed)
{
	uint64_t hash = 0xcbf29ce484222325ULL + seed * 0x9e3779b97f4a7c15ULL;

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3ULL;
	return hash ? hash : 1;
}

size_t read_small_file(const char *path, char *text, size_t capacity)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);

	if (fd >= 0)
		close(fd);
	size = size < 0 ? 0 : size;
	text[size] = '\0';
	return (size_t)size;
}

int make_directories(char *path)
{
	if (!mkdir(path, 0777) || errno == EEXIST)
		return 0;
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	return !mkdir(path, 0777) || errno == EEXIST ? 0 : -errno;
}

int path_format(char path[PATH_BYTES], const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(path, PATH_BYTES, format, args);
	va_end(args);
	return size >= 0 && size < PATH_BYTES ? 0 : -ENAMETOOLONG;
}

static bool is_ours(const struct held_file *file, const struct stat *status)
{
	return file->inode && status->st_dev == file->device && status->st_ino == file->inode;
}

static bool still_ours(const struct held_file *file, int fd, struct stat *status)
{
	return !fstat(fd, status) && is_ours(file, status);
}

/* Out of the way of a program that expects the lowest free number. It may have taken `fd` back already. */
static int move_high(const struct held_file *file, int fd)
{
	struct rlimit limit;
	struct stat status;
	int moved;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur > DESCRIPTOR_CEILING)
		limit.rlim_cur = DESCRIPTOR_CEILING;
	if (!still_ours(file, fd, &status))
		return -EBADF;
	moved = fcntl(fd, F_DUPFD_CLOEXEC,
		      limit.rlim_cur > 2UL * DESCRIPTORS_HELD ? (int)limit.rlim_cur - DESCRIPTORS_HELD : 3);
	if (moved < 0)
		return fd;
	if (still_ours(file, fd, &status))
		close(fd);
	return moved;
}

int held_open(struct held_file *file, int flags, mode_t mode)
{
	struct stat status;
	int fd = open(file->path, flags | O_CLOEXEC | O_NOFOLLOW, mode);

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	file->flags = (flags & O_ACCMODE) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	file->fd = move_high(file, fd);
	return 0;
}

int held_descriptor(struct held_file *file)
{
	struct stat status;

	/* The program may close the new descriptor too, so only the path can say that the file is gone. */
	while (!still_ours(file, file->fd, &status)) {
		int fd;

		if (lstat(file->path, &status))
			return -errno;
		if (!is_ours(file, &status))
			return -ENOENT;
		fd = open(file->path, file->flags);
		if (fd < 0)
			return -errno;
		file->fd = move_high(file, fd);
	}
	return status.st_nlink ? file->fd : -ENOENT;
}

int held_write(struct held_file *file, const void *bytes, size_t size, uint64_t offset)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur)
		return -EFBIG;
	for (size_t done = 0; done < size;) {
		int fd = held_descriptor(file);
		ssize_t written;

		if (fd < 0)
			return fd;
		written = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
		/* EBADF: the program closed the descriptor after we had checked it. */
		if (written < 0 && errno != EINTR && errno != EBADF)
			return -errno;
		if (!written)
			return -ENOSPC;
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

void held_close(struct held_file *file)
{
	struct stat status;

	if (still_ours(file, file->fd, &status))
		close(file->fd);
	file->inode = 0;
}

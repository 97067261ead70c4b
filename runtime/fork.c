#include "runtime/fork.h"

#include "common/buffer.h"
#include "runtime/capture.h"
#include "runtime/loader.h"
#include "runtime/test_point.h"

#include <sys/mman.h>
#include <unistd.h>

/* The process that was loaded, or the latest child that fork() made. */
static pid_t spared_pid TOUCHED_AT_LOAD;
static bool is_child TOUCHED_AT_LOAD;
static bool loader_was_caught TOUCHED_AT_LOAD;
static _Atomic uint32_t last_generation TOUCHED_AT_LOAD;

/* glibc has it from 2.32. */
extern char has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

static THREAD_LOCAL struct {
	bool taken;
	uint64_t value;
} mark;

static AT_LOAD void before_fork(void)
{
	KEEP_ERRNO();

	mark.taken = !&has_one_thread || !has_one_thread;
	if (mark.taken)
		mark.value = loader_mark();
}

static AT_LOAD void after_fork_in_child(void)
{
	KEEP_ERRNO();

	spared_pid = getpid();
	is_child = true;
	if (mark.taken && mark.value != loader_mark())
		loader_was_caught = true;
	if (_r_debug.r_state != RT_CONSISTENT) {
		loader_was_caught = true;
		/* NVTX may open us by another path, and the loader would abort on finding itself at work. */
		_r_debug.r_state = RT_CONSISTENT;
	}
	if (atomic_load(&last_generation))
		capture_follow_fork();
}

AT_LOAD void fork_watch(void)
{
	spared_pid = getpid();
	pthread_atfork(before_fork, NULL, after_fork_in_child);
}

bool fork_made_this_process(void)
{
	return is_child;
}

bool fork_spared_libc(void)
{
	/* Another library's constructor may call us before ours has run. */
	return !spared_pid || spared_pid == getpid();
}

bool fork_spared_loader(void)
{
	return fork_spared_libc() && !loader_was_caught;
}

uint32_t fork_begin_generation(void)
{
	KEEP_ERRNO();
	uint32_t next = atomic_fetch_add(&last_generation, 1) + 1;
	uint32_t found = 0;

	/* Before the page holds anything. */
	madvise(&epoch_page, sizeof(epoch_page), MADV_WIPEONFORK);
	TEST_POINT("start.generation");
	return atomic_compare_exchange_strong(&epoch_page.generation, &found, next) ? next : found;
}

/*
 * A signal handler may fork in the middle of a record, and return in the child too. The rest of that record
 * must neither fault nor reach the parent, and _Fork runs no handler that could mend the hole. So a page that
 * grows down like a stack lies above it: the kernel keeps other mappings a megabyte away from that, and
 * extends it over the hole on demand, provided that what lies below is inaccessible.
 */
static void *move_under_growing_page(void *mapping, size_t bytes)
{
	size_t page = (size_t)getpagesize();
	uint8_t *floor = memory_map(page + bytes + page);
	uint8_t *moved;

	if (!floor)
		return mapping;
	moved = mremap(mapping, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, floor + page);
	if (moved == MAP_FAILED) {
		munmap(floor, page + bytes + page);
		return mapping;
	}
	mprotect(floor, page, PROT_NONE);
	/* As in memory_map(), the page must not count as locked. */
	if (mmap(moved + bytes, page, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN, -1, 0) != MAP_FAILED &&
	    madvise(moved + bytes, page, MADV_DONTNEED))
		munlock(moved + bytes, page);
	return moved;
}

void *fork_withhold(void *mapping, size_t bytes)
{
	/* Python runs its signal handlers between our calls, and these mappings must be easy to remove. */
	if (!LOADED_LATE)
		mapping = move_under_growing_page(mapping, bytes);
	madvise(mapping, bytes, MADV_DONTFORK);
	return mapping;
}

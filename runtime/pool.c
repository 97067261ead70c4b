#include "runtime/pool.h"

#include "runtime/capture.h"
#include "runtime/configure.h"
#include "runtime/fork.h"
#include "runtime/say.h"
#include "runtime/test_point.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	LARGEST_EXTENT_BYTES = 512 << 10,
	/* Blocks are page-aligned and lie below 2^48, which leaves 28 bits to tell a list from its past. */
	ALIGNMENT_BITS = 12,
	ADDRESS_BITS = 48 - ALIGNMENT_BITS,
};

static struct block *first_free(uint64_t list)
{
	return (struct block *)((list & ((1ULL << ADDRESS_BITS) - 1)) << ALIGNMENT_BITS);
}

static uint64_t next_list(uint64_t list, const struct block *first)
{
	return ((list >> ADDRESS_BITS) + 1) << ADDRESS_BITS | (uintptr_t)first >> ALIGNMENT_BITS;
}

void pool_give(struct pool *pool, struct block *block)
{
	uint64_t list = atomic_load_explicit(&pool->free_list, memory_order_relaxed);

	atomic_store_explicit(&block->thread, 0, memory_order_relaxed);
	/* Pairs with take_free(): we are done with the block before its next owner writes to it. */
	do
		atomic_store_explicit(&block->next, first_free(list), memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(&pool->free_list, &list, next_list(list, block),
						      memory_order_release, memory_order_relaxed));
}

static struct block *take_free(struct pool *pool)
{
	/* Pairs with pool_give(). */
	uint64_t list = atomic_load_explicit(&pool->free_list, memory_order_acquire);
	struct block *block;

	while ((block = first_free(list)) &&
	       !atomic_compare_exchange_weak_explicit(
		       &pool->free_list, &list,
		       next_list(list, atomic_load_explicit(&block->next, memory_order_relaxed)),
		       memory_order_acquire, memory_order_acquire))
		;
	return block;
}

/* The zeros are really written: a store to a hole on a full disk would raise SIGBUS. */
static int map_file_extent(struct pool *pool, size_t size, uint8_t **extent)
{
	static uint8_t zeros[2 * BLOCK_BYTES];
	int fd;

	for (size_t done = 0; done < size; done += sizeof(zeros)) {
		int error = held_write(&pool->file, zeros,
				       size - done < sizeof(zeros) ? size - done : sizeof(zeros),
				       pool->file_bytes + done);

		if (error)
			return error;
		atomic_fetch_add(&pool->growing.progress, 1);
	}
	TEST_POINT("pool.written");
	/* EBADF: as in held_write(). */
	do {
		fd = held_descriptor(&pool->file);
		if (fd < 0)
			return fd;
		*extent = memory_map_file(size, fd, pool->file_bytes);
	} while (!*extent && errno == EBADF);
	if (!*extent)
		return -errno;
	/* A child's copy of the mapping would keep our lock, and so make us look alive. */
	*extent = fork_withhold(*extent, size);
	pool->file_bytes += size;
	return 0;
}

static void add_blocks(struct pool *pool, uint8_t *extent, size_t size)
{
	pool->total_bytes += size;
	for (; size; size -= BLOCK_BYTES)
		pool_give(pool, (struct block *)(extent + size - BLOCK_BYTES));
}

/* Without memory for the note, the extent stays mapped. */
static void note_extent(struct pool *pool, uint8_t *extent, size_t size)
{
	if (LOADED_LATE)
		buffer_append(&pool->extents, &(struct iovec){extent, size}, sizeof(struct iovec));
}

#if LOADED_LATE
void pool_unmap(struct pool *pool)
{
	const struct iovec *extents = (const void *)pool->extents.bytes;

	for (size_t i = 0; i < pool->extents.size / sizeof(*extents); i++)
		munmap(extents[i].iov_base, extents[i].iov_len);
	buffer_free(&pool->extents);
}
#endif

static size_t whole_pages(size_t size)
{
	size_t page = (size_t)getpagesize();

	return (size + page - 1) / page * page;
}

void pool_report_memory_blocks(struct pool *pool)
{
	atomic_fetch_or(&pool->page->flags, PAGE_BLOCKS_IN_MEMORY);
	say_fault("cannot write %s: %s; events may be lost, which `tracectl report` will show",
		  pool->file.path, fault_text(pool->error));
}

static int grow(struct pool *pool)
{
	size_t size = whole_pages(pool->total_bytes < LARGEST_EXTENT_BYTES ? pool->total_bytes
									   : LARGEST_EXTENT_BYTES);
	bool in_file = !pool->error && atomic_load(&epoch_page.state) != CAPTURE_CLOSED;
	uint8_t *extent = NULL;

	if (in_file) {
		pool->error = map_file_extent(pool, size, &extent);
		in_file = !pool->error;
		if (pool->error && atomic_load(&epoch_page.state) != CAPTURE_CLOSED)
			pool_report_memory_blocks(pool);
	}
	if (!in_file)
		extent = memory_map(size);
	if (!extent)
		return -ENOMEM;
	note_extent(pool, extent, size);
	add_blocks(pool, extent, size);
	return 0;
}

/* Events fetch ahead within their block; this covers the start of the one that is likely to follow. */
static void prefetch_next_free(struct pool *pool)
{
	const struct block *next = first_free(atomic_load_explicit(&pool->free_list, memory_order_relaxed));

	if (!next)
		return;
#pragma GCC unroll 32
	for (size_t line = 0; line < BLOCK_HEAD_BYTES + WRITE_AHEAD_BYTES; line += CACHE_LINE_BYTES)
		prefetch_for_writing((const uint8_t *)next + line);
}

/* Whoever waits for another thread's extent takes any block that comes free meanwhile. */
static NOINLINE struct block *take_or_grow(struct pool *pool)
{
	struct undisturbed saved;
	struct block *block;

	while (!work_try_lock(&pool->growing, &saved)) {
		if (work_is_inherited(&pool->growing))
			return memory_map(BLOCK_BYTES);
		if (!work_await_holder(&pool->growing))
			return NULL;
		if ((block = take_free(pool)))
			return block;
	}
	TEST_POINT("pool.growing");
	while (!(block = take_free(pool)) && !grow(pool))
		;
	work_unlock(&pool->growing, &saved);
	return block;
}

struct block *pool_take(struct pool *pool)
{
	struct block *block = take_free(pool);

	prefetch_next_free(pool);
	if (!block && !(block = take_or_grow(pool)))
		say_fault("a ring cannot grow; events are being dropped and counted");
	return block;
}

void pool_remove_file(struct pool *pool)
{
	if (pool->file.inode)
		unlink(pool->file.path);
}

static int create_file(struct pool *pool, const char *directory, const char *name, mode_t mode,
		       uint8_t **extent)
{
	int error = path_format(pool->file.path, "%s/%s" RING_SUFFIX, directory, name)
			    ?: held_open(&pool->file, O_RDWR | O_CREAT | O_EXCL, mode);

	if (error)
		return error;
	error = flock(pool->file.fd, LOCK_EX) ? -errno
					      : map_file_extent(pool, whole_pages(2UL * BLOCK_BYTES), extent);
	if (error) {
		pool_remove_file(pool);
		held_close(&pool->file);
	}
	return error;
}

static int create_shared_file(struct pool *pool, const char *name, uint8_t **extent)
{
	static char directory[PATH_BYTES];
	const char *chosen = capture_settings()->ring_dir;
	int error = configure_path(directory, chosen[0] ? chosen : "/dev/shm")
			    ?: ring_directory_prepare(directory);

	if (!error)
		return create_file(pool, directory, name, 0600, extent);
	strcpy(pool->file.path, directory);
	return error;
}

int pool_create(struct pool *pool, const char *directory, const char *name)
{
	size_t size = whole_pages(2UL * BLOCK_BYTES);
	uint8_t *extent = NULL;

	pool->growing.generation = fork_generation();
	if (strlen(directory) + strlen(name) + sizeof("/" TRACE_SUFFIX) > PATH_BYTES)
		return -ENAMETOOLONG;
	if (capture_settings()->ring_dir[0] || ring_directory_is_remote(directory) ||
	    create_file(pool, directory, name, 0644, &extent))
		pool->error = create_shared_file(pool, name, &extent);
	if (pool->error)
		extent = memory_map(size);
	if (!extent)
		return -ENOMEM;
	note_extent(pool, extent, size);
	pool->page = (struct process_page *)extent;
	pool->page->version = RING_VERSION;
	pool->page->pid = (uint32_t)capture_facts.pid;
	pool->page->capture_id = capture_id();
	path_format(pool->page->trace_path, "%s/%s" TRACE_SUFFIX, directory, name);
	pool->page->magic = RING_MAGIC;
	pool->total_bytes = BLOCK_BYTES;
	add_blocks(pool, extent + BLOCK_BYTES, size - BLOCK_BYTES);
	return 0;
}

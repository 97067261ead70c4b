/*
 * The ring file, and the free blocks in it. Any thread takes and gives blocks without a lock. Only when none
 * is free does it lock, to extend the file. If that fails, it maps anonymous memory, which a kill loses.
 */
#pragma once

#include "common/buffer.h"
#include "format/ring.h"
#include "runtime/work_lock.h"

struct pool {
	struct process_page *page;
	_Atomic uint64_t free_list; /* a block's address, packed with a count of changes */
	struct work_lock growing;   /* guards the rest; no other lock is taken under it */
	uint64_t file_bytes;
	uint64_t total_bytes;
	int error; /* why further blocks are in anonymous memory */
	struct held_file file;
	struct buffer extents; /* a struct iovec for each mapping, if LOADED_LATE */
};

/* Tries `directory`, local memory-backed storage and anonymous memory, as the settings allow. */
int pool_create(struct pool *pool, const char *directory, const char *name);
void pool_report_memory_blocks(struct pool *pool);
void pool_remove_file(struct pool *pool);
/* If LOADED_LATE, once no thread can reach a block. */
void pool_unmap(struct pool *pool);

/* NULL when memory has run out, or while another thread is stuck in extending the file. */
struct block *pool_take(struct pool *pool);
void pool_give(struct pool *pool, struct block *block);

/* ring_directory.c. On a network file system, a store to a mapped page may wait for the server. */
bool ring_directory_is_remote(const char *directory);
/* Extends `directory` to a folder in it that is private to the user, and clears out abandoned rings. */
int ring_directory_prepare(char directory[PATH_BYTES]);

enum {
	CACHE_LINE_BYTES = 64,
	WRITE_AHEAD_BYTES = 1024
};

/* The collector's core read a block last, and fetching a line back outlasts an event. It cannot fault. */
static ALWAYS_INLINE void prefetch_for_writing(const uint8_t *line)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

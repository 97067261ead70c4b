/* The ring file, and the free blocks in it that any thread may take. */
#pragma once

#include "format/ring.h"
#include "runtime/system.h"

struct pool {
	_Atomic uint64_t free_list; /* a block's address, packed with a count of changes */
	pthread_mutex_t grow_lock;  /* guards the rest */
	struct process_page *page;
	uint64_t file_bytes;
	uint64_t total_bytes;
	int error; /* why further blocks are in anonymous memory */
	struct held_file file;
};

/* Tries `directory`, local memory-backed storage and anonymous memory, as the settings allow. */
int pool_create(struct pool *pool, const char *directory, const char *name);
void pool_report_memory_blocks(struct pool *pool);
void pool_remove_file(struct pool *pool);

/* NULL when memory has run out. */
struct block *pool_take(struct pool *pool);
void pool_give(struct pool *pool, struct block *block);

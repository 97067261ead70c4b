/* A growing array of bytes. It maps its own memory, because a traced program may own `malloc`. */
#pragma once

#include "common/basics.h"

#include <stdatomic.h>

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/* Zeroed pages, or NULL. Like all that is mapped here, mlockall(MCL_FUTURE) leaves them unlocked. */
void *memory_map(size_t bytes);
/* Part of a file, shared and writable. NULL and errno if it fails. */
void *memory_map_file(size_t bytes, int fd, uint64_t offset);
/*
 * The zeroed table at `place`, which the first caller maps; NULL if it cannot. It takes no lock and keeps
 * errno, so it suits a signal handler, and a fork at any moment. Others may load `place` with acquire.
 */
void *memory_map_once(_Atomic(void *) *place, size_t bytes);

/* Makes room for `more` bytes after `size`. The contents may move. Both return 0 or -ENOMEM. */
int buffer_reserve(struct buffer *buffer, size_t more);
int buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_free(struct buffer *buffer);

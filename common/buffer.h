/* A growing array of bytes. It maps its own memory, because a traced program may own `malloc`. */
#pragma once

#include "common/basics.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/* Zeroed pages, or NULL. */
void *memory_map(size_t bytes);

/* Makes room for `more` bytes after `size`. The contents may move. Both return 0 or -ENOMEM. */
int buffer_reserve(struct buffer *buffer, size_t more);
int buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_free(struct buffer *buffer);

/* In place of common/buffer.c, whose mapped pages would hide an overrun from AddressSanitizer. */
#include "common/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void *memory_map(size_t bytes)
{
	return calloc(1, bytes);
}

int buffer_reserve(struct buffer *buffer, size_t more)
{
	uint8_t *bytes;

	if (buffer->bytes && buffer->capacity - buffer->size >= more)
		return 0;
	bytes = calloc(1, buffer->size + more);
	if (!bytes)
		return -ENOMEM;
	if (buffer->bytes)
		memcpy(bytes, buffer->bytes, buffer->size);
	free(buffer->bytes);
	buffer->bytes = bytes;
	buffer->capacity = buffer->size + more;
	return 0;
}

int buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (buffer_reserve(buffer, size))
		return -ENOMEM;
	if (size)
		memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
	return 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}

#include "common/buffer.h"

#include <sys/mman.h>

enum {
	FIRST_CAPACITY = 16384
};

AT_LOAD void *memory_map(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int buffer_reserve(struct buffer *buffer, size_t more)
{
	size_t capacity = buffer->capacity ? buffer->capacity : FIRST_CAPACITY;
	uint8_t *bytes;

	while (capacity - buffer->size < more)
		capacity *= 2;
	if (capacity == buffer->capacity)
		return 0;
	bytes = memory_map(capacity);
	if (!bytes)
		return -ENOMEM;
	if (buffer->bytes) {
		memcpy(bytes, buffer->bytes, buffer->size);
		munmap(buffer->bytes, buffer->capacity);
	}
	buffer->bytes = bytes;
	buffer->capacity = capacity;
	return 0;
}

int buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return 0;
	if (buffer_reserve(buffer, size))
		return -ENOMEM;
	memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
	return 0;
}

void buffer_free(struct buffer *buffer)
{
	if (buffer->bytes)
		munmap(buffer->bytes, buffer->capacity);
	*buffer = (struct buffer){0};
}

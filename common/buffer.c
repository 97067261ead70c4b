#include "common/buffer.h"

#include <sys/mman.h>

enum {
	FIRST_CAPACITY = 16384
};

/* The program has locked its future mappings, and ours would pass the limit. An unlocked one may grow. */
static void *map_past_lock_limit(size_t bytes, int flags, int fd, uint64_t offset)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
	void *memory;

	if (page == MAP_FAILED)
		return NULL;
	munlock(page, 1);
	memory = mremap(page, 1, bytes, MREMAP_MAYMOVE);
	if (memory != MAP_FAILED)
		return memory;
	munmap(page, 1);
	return NULL;
}

/* What a process may lock is little, and it is the program's to spend. */
static AT_LOAD void *map_unlocked(size_t bytes, int flags, int fd, uint64_t offset)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		return errno == EAGAIN ? map_past_lock_limit(bytes, flags, fd, offset) : NULL;
	/* This fails only on a locked page. Asking first spares most processes a call that sandboxes forbid.
	 */
	if (madvise(memory, 1, MADV_DONTNEED))
		munlock(memory, bytes);
	return memory;
}

AT_LOAD void *memory_map(size_t bytes)
{
	return map_unlocked(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *memory_map_file(size_t bytes, int fd, uint64_t offset)
{
	return map_unlocked(bytes, MAP_SHARED, fd, offset);
}

void *memory_map_once(_Atomic(void *) *place, size_t bytes)
{
	/* Pairs with the exchange below. */
	void *table = atomic_load_explicit(place, memory_order_acquire);
	void *made;

	if (LIKELY(table))
		return table;
	KEEP_ERRNO();
	made = memory_map(bytes);
	if (!made || atomic_compare_exchange_strong(place, &table, made))
		return made;
	munmap(made, bytes);
	return table;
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

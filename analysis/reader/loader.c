#include "analysis/reader/loader.h"

#include <fcntl.h>
#include <unistd.h>

static void close_file(struct loader *loader)
{
	if (loader->open_trace && loader->fd >= 0)
		close(loader->fd);
	loader->open_trace = NULL;
}

static bool fetch(struct loader *loader, const struct trace *trace, const struct chunk *chunk, void *bytes,
		  size_t size, uint64_t skip)
{
	if (chunk->in_memory)
		return memcpy(bytes, trace->leftover + chunk->offset + skip, size);
	if (loader->open_trace != trace) {
		close_file(loader);
		loader->open_trace = trace;
		loader->fd = open(trace->file_path, O_RDONLY | O_CLOEXEC);
	}
	return read_exactly(loader->fd, bytes, size, chunk->offset + skip);
}

void loader_reject(struct loader *loader, struct trace *trace, struct chunk *chunk)
{
	if (!atomic_exchange(&chunk->damaged, true))
		trace_damaged(loader->reader, trace, "a chunk is damaged", chunk->offset);
}

bool loader_load(struct loader *loader, struct trace *trace, struct chunk *chunk)
{
	struct chunk_head *head = &loader->head;

	loader->raw.size = 0;
	if (fetch(loader, trace, chunk, head, sizeof(*head), 0) && chunk_head_valid(head) &&
	    !buffer_reserve(&loader->stored, head->stored_bytes) &&
	    !buffer_reserve(&loader->raw, head->raw_bytes + 1) &&
	    fetch(loader, trace, chunk, loader->stored.bytes, head->stored_bytes, sizeof(*head)) &&
	    !chunk_unpack(head, loader->stored.bytes, loader->raw.bytes)) {
		loader->raw.size = head->raw_bytes;
		return true;
	}
	loader_reject(loader, trace, chunk);
	return false;
}

void loader_free(struct loader *loader)
{
	close_file(loader);
	buffer_free(&loader->stored);
	buffer_free(&loader->raw);
}

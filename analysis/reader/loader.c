#include "analysis/reader/loader.h"

#include <fcntl.h>
#include <unistd.h>

static void close_file(struct loader *loader)
{
	if (loader->open_trace && loader->fd >= 0)
		close(loader->fd);
	loader->open_trace = NULL;
}

static int fetch(struct loader *loader, const struct chunk *chunk, void *bytes, size_t size, uint64_t skip)
{
	if (chunk->in_memory) {
		memcpy(bytes, loader->trace->memory + chunk->offset + skip, size);
		return 0;
	}
	if (loader->open_trace != loader->trace) {
		close_file(loader);
		loader->open_trace = loader->trace;
		loader->fd = open(loader->trace->file_path, O_RDONLY | O_CLOEXEC);
	}
	return read_exactly(loader->fd, bytes, size, chunk->offset + skip);
}

void chunk_damaged(struct trace *trace, struct chunk *chunk)
{
	if (!atomic_exchange(&chunk->damaged, true))
		trace_damaged(trace, "a chunk is damaged", chunk->offset);
}

int loader_load(struct loader *loader, struct trace *trace, struct chunk *chunk)
{
	struct chunk_head *head = &loader->head;

	loader->trace = trace;
	if (fetch(loader, chunk, head, sizeof(*head), 0) || !chunk_head_valid(head) ||
	    buffer_reserve(&loader->stored, head->stored_bytes) ||
	    buffer_reserve(&loader->raw, head->raw_bytes + 1) ||
	    fetch(loader, chunk, loader->stored.bytes, head->stored_bytes, sizeof(*head)) ||
	    chunk_unpack(head, loader->stored.bytes, loader->raw.bytes)) {
		chunk_damaged(trace, chunk);
		return -1;
	}
	return 0;
}

void loader_free(struct loader *loader)
{
	close_file(loader);
	buffer_free(&loader->stored);
	buffer_free(&loader->raw);
}

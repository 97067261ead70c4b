/* A flight recorder's chunks: those that were saved, in any order, and those still in its circle file. */
#include "analysis/reader/recovery.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	COPY_STEP_BYTES = 1 << 20
};

bool circle_try_copy(const struct trace *trace, struct buffer *copy)
{
	char *path = trace_sibling(trace, CIRCLE_SUFFIX);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	struct stat status;
	ssize_t got = -1;

	free(path);
	if (fd < 0)
		return false;
	/* A live one changes its size as we read. */
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		while (!buffer_reserve(copy, COPY_STEP_BYTES) &&
		       (got = read(fd, copy->bytes + copy->size, COPY_STEP_BYTES)) > 0)
			copy->size += (size_t)got;
	close(fd);
	return !got;
}

static int compare_sequences(const void *left, const void *right)
{
	return ORDER(((const struct chunk *)left)->sequence, ((const struct chunk *)right)->sequence);
}

/* Notes have no sequence number: they come first, as they were written. */
static int compare_chunks(const void *left, const void *right)
{
	return compare_sequences(left, right)
		       ?: ORDER(((const struct chunk *)left)->offset, ((const struct chunk *)right)->offset);
}

/* A chunk that is partly overwritten, or partly written, is to be expected here and is no damage. */
static bool is_whole(const struct trace *trace, const uint8_t *at, size_t room, struct chunk_head *head,
		     struct buffer *scratch)
{
	memcpy(head, at, sizeof(*head));
	return chunk_head_valid(head) && head->capture_id == trace->capture_id &&
	       head->kind == CHUNK_EVENTS && head->stored_bytes <= room - sizeof(*head) &&
	       !buffer_reserve(scratch, head->raw_bytes + 1) &&
	       !chunk_unpack(head, at + sizeof(*head), scratch->bytes);
}

static int take_chunks(struct trace *trace, const struct buffer *copy)
{
	size_t saved_count = trace->chunk_count;
	struct buffer scratch = {0};
	struct chunk_head head;
	int result = 0;

	for (size_t at = 0, size; !result && at + sizeof(head) <= copy->size; at += size) {
		size = 1;
		if (!is_whole(trace, copy->bytes + at, copy->size - at, &head, &scratch))
			continue;
		size = sizeof(head) + head.stored_bytes;
		if (!bsearch(&(struct chunk){.sequence = head.sequence}, trace->chunks, saved_count,
			     sizeof(struct chunk), compare_sequences))
			result = index_add_in_memory(trace, copy->bytes + at, size);
	}
	buffer_free(&scratch);
	return result;
}

static void find_overwritten(struct trace *trace)
{
	uint32_t sequence = 0;

	for (const struct chunk *chunk = trace->chunks; chunk < trace->chunks + trace->chunk_count; chunk++) {
		if (chunk->sequence > sequence + 1)
			trace->overwritten_until_ns = (int64_t)chunk->drained_ns;
		sequence = chunk->sequence;
	}
}

int circle_merge(struct trace *trace, const struct buffer *copy)
{
	qsort(trace->chunks, trace->chunk_count, sizeof(struct chunk), compare_chunks);
	if (take_chunks(trace, copy))
		return -1;
	qsort(trace->chunks, trace->chunk_count, sizeof(struct chunk), compare_chunks);
	find_overwritten(trace);
	return 0;
}

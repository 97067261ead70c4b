/* Finds a file's chunks by their heads, stepping over whatever is damaged. */
#include "analysis/reader/internal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SEARCH_WINDOW_BYTES = 1 << 16,
	FOREIGN_SEARCH_BYTES = 1 << 20
};

int read_exactly(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (got <= 0 && !(got < 0 && errno == EINTR))
			return -1;
		done += got > 0 ? (size_t)got : 0;
	}
	return 0;
}

/* Times past this would overflow in sums and differences. */
static bool plausible(uint64_t ns)
{
	return ns < 1ULL << 62;
}

void trace_seen_alive(struct trace *trace, uint64_t ns)
{
	if (plausible(ns) && (int64_t)ns > trace->process.alive_ns)
		trace->process.alive_ns = (int64_t)ns;
}

static int index_add(struct trace *trace, const struct chunk_head *head, uint64_t offset, bool in_memory)
{
	struct libtrace_process *process = &trace->process;
	const struct clock_triple *clock = &head->clock.newer;

	if (!ARRAY_GROW(trace->chunks, trace->chunk_count))
		return reader_fail(trace->reader, "out of memory");
	if (!trace->chunk_count && plausible(clock->monotonic_ns) && plausible(clock->wall_ns)) {
		process->start_ns = (int64_t)clock->monotonic_ns;
		process->wall_offset_ns = (int64_t)clock->wall_ns - process->start_ns;
	}
	trace->chunks[trace->chunk_count++] = (struct chunk){.offset = offset,
							     .reach_ns = head->reach_ns,
							     .last_ns = head->last_ns,
							     .drained_ns = clock->monotonic_ns,
							     .sequence = head->sequence,
							     .replay_from = head->replay_from,
							     .kind = head->kind,
							     .flags = head->flags,
							     .in_memory = in_memory,
							     .first_ns = head->first_ns,
							     .dropped = head->dropped};
	trace->capture_id = head->capture_id;
	process->pid = head->pid;
	trace_seen_alive(trace, clock->monotonic_ns);
	if (head->kind != CHUNK_EVENTS)
		return 0;
	process->recorded += head->records;
	if (head->dropped > process->dropped)
		process->dropped = head->dropped;
	if (plausible(head->first_ns) && (!process->first_ns || (int64_t)head->first_ns < process->first_ns))
		process->first_ns = (int64_t)head->first_ns;
	if (plausible(head->last_ns) && (int64_t)head->last_ns > process->last_ns)
		process->last_ns = (int64_t)head->last_ns;
	return 0;
}

int index_add_in_memory(struct trace *trace, const uint8_t *packed, size_t size)
{
	uint8_t *grown = realloc(trace->memory, trace->memory_bytes + size);
	size_t offset = trace->memory_bytes;
	struct chunk_head head;

	if (!grown)
		return reader_fail(trace->reader, "out of memory");
	trace->memory = grown;
	trace->memory_bytes += size;
	memcpy(grown + offset, packed, size);
	memcpy(&head, packed, sizeof(head));
	return index_add(trace, &head, offset, true);
}

int index_add_stored(struct trace *trace, const uint8_t *packed, uint64_t offset)
{
	struct chunk_head head;

	memcpy(&head, packed, sizeof(head));
	if (index_add(trace, &head, offset, false))
		return -1;
	/* Each passes for a drain after all events, so that no end of an async range waits for later chunks.
	 */
	trace->chunks[trace->chunk_count - 1].drained_ns = (1ULL << 62) + head.sequence;
	return 0;
}

int trace_add_encoded(struct trace *trace, struct encoder *encoder, size_t most_bytes)
{
	struct buffer packed = {0};
	bool failed;

	encoder->head.sequence++;
	failed = encoder_finish_chunk(encoder, &packed) ||
		 index_add_in_memory(trace, packed.bytes, packed.size);
	buffer_free(&packed);
	return failed || trace->memory_bytes > most_bytes ? reader_fail(trace->reader, "out of memory") : 0;
}

static bool has_chunk_head(const struct trace *trace, int fd, uint64_t offset, struct chunk_head *head)
{
	return !read_exactly(fd, head, sizeof(*head), offset) && chunk_head_valid(head) &&
	       (!trace->capture_id || head->capture_id == trace->capture_id);
}

/* The next good head at or after `offset`, or `end`. */
static uint64_t search(const struct trace *trace, int fd, uint64_t offset, uint64_t end)
{
	const uint32_t marker[] = {CHUNK_HEAD_FRAME, sizeof(struct chunk_head) - 8, CHUNK_MAGIC};
	uint8_t window[SEARCH_WINDOW_BYTES];
	struct chunk_head head;

	for (; offset + sizeof(head) <= end; offset += sizeof(window) - sizeof(marker)) {
		size_t size = end - offset < sizeof(window) ? end - offset : sizeof(window);

		if (read_exactly(fd, window, size, offset))
			break;
		for (uint8_t *at = window;
		     (at = memmem(at, size - (size_t)(at - window), marker, sizeof(marker))); at++)
			if (has_chunk_head(trace, fd, offset + (uint64_t)(at - window), &head))
				return offset + (uint64_t)(at - window);
	}
	return end;
}

static int newer_format(const struct trace *trace, unsigned version)
{
	return reader_fail(
		trace->reader,
		"%s has trace format version %u, but this release reads up to version %d: use a newer libtrace",
		trace->file_path, version, FORMAT_VERSION);
}

/* A live process rewrites its head, so one bad reading proves nothing. */
static bool has_file_head(int fd, struct file_head *head)
{
	for (int attempt = 0; attempt < 2; attempt++)
		if (!read_exactly(fd, head, sizeof(*head), 0) && file_head_valid(head))
			return true;
	return false;
}

static int take_file_head(struct trace *trace, int fd)
{
	struct file_head head = {0};
	bool valid = has_file_head(fd, &head);
	uint64_t reach = trace->file_bytes < FOREIGN_SEARCH_BYTES ? trace->file_bytes : FOREIGN_SEARCH_BYTES;

	if (valid && head.version > FORMAT_VERSION)
		return newer_format(trace, head.version);
	if (valid) {
		trace->capture_id = head.capture_id;
		trace->flags = head.flags;
		trace->least_bytes = head.least_bytes;
		if (head.dropped > trace->process.dropped)
			trace->process.dropped = head.dropped;
	}
	if (trace->indexed_bytes)
		return 0;
	trace->indexed_bytes = sizeof(head);
	if (valid)
		return 0;
	if (!trace->file_bytes)
		return reader_fail(trace->reader, "%s is empty", trace->file_path);
	if (search(trace, fd, 0, reach) == reach)
		return head.magic == FILE_MAGIC && head.version > FORMAT_VERSION
			       ? newer_format(trace, head.version)
		       : head.magic == FILE_MAGIC
			       ? reader_fail(trace->reader,
					     "%s is cut short or damaged, and has no whole chunk",
					     trace->file_path)
			       : reader_fail(trace->reader, "%s is not a libtrace trace file",
					     trace->file_path);
	trace->lost_head = true;
	trace_damaged(trace,
		      head.version > FORMAT_VERSION ? "its head is damaged, or of a newer format version,"
						    : "its head is damaged",
		      0);
	return 0;
}

static int list_new_chunks(struct trace *trace, int fd)
{
	struct stat status;
	uint64_t offset;

	if (fstat(fd, &status))
		return reader_fail(trace->reader, "cannot read %s: %m", trace->file_path);
	trace->file_bytes = (uint64_t)status.st_size;
	if (take_file_head(trace, fd))
		return -1;
	/* Again, so that the size is no older than the head's claim about it. */
	if (!fstat(fd, &status))
		trace->file_bytes = (uint64_t)status.st_size;
	for (offset = trace->indexed_bytes; offset < trace->file_bytes;) {
		struct chunk_head head;

		if (!has_chunk_head(trace, fd, offset, &head)) {
			trace->tail_is_garbage = offset + sizeof(head) <= trace->file_bytes;
			offset = search(trace, fd, offset + 1, trace->file_bytes);
			continue;
		}
		if (offset + sizeof(head) + head.stored_bytes > trace->file_bytes)
			break;
		if (head.version > FORMAT_VERSION)
			return newer_format(trace, head.version);
		if (offset != trace->indexed_bytes)
			trace_damaged(trace, "a chunk is damaged", trace->indexed_bytes);
		if (index_add(trace, &head, offset, false))
			return -1;
		trace->tail_is_garbage = false;
		offset = trace->indexed_bytes = offset + sizeof(head) + head.stored_bytes;
	}
	return 0;
}

int index_update(struct trace *trace)
{
	int fd = open(trace->file_path, O_RDONLY | O_CLOEXEC);
	int result;

	if (fd < 0)
		return reader_fail(trace->reader, "cannot read %s: %m", trace->file_path);
	result = list_new_chunks(trace, fd);
	close(fd);
	return result;
}

#include "analysis/reader/append.h"

#include "analysis/reader/recovery.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	return !size || pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size ? 0 : -1;
}

/* At every step the file and the rings together still hold each record once. */
static int append(int fd, const struct trace *trace, const struct buffer *note_chunk)
{
	uint64_t notes_at = trace->indexed_bytes + trace->appendable_bytes;
	struct file_head head = {.flags = trace->flags |
					  (trace->has_rings && !trace->lost_rings ? FILE_RINGS_FOLDED : 0),
				 .capture_id = trace->capture_id,
				 .dropped = trace->process.dropped,
				 .least_bytes = notes_at + note_chunk->size};

	file_head_seal(&head);
	if (ftruncate(fd, (off_t)trace->indexed_bytes) ||
	    write_at(fd, trace->memory, trace->appendable_bytes, trace->indexed_bytes) ||
	    write_at(fd, note_chunk->bytes, note_chunk->size, notes_at))
		return -1;
	return write_at(fd, &head, sizeof(head), 0);
}

/* A process that gave up its privileges could not remove these. A file names the rings, so check them. */
static void remove_leftovers(const struct trace *trace)
{
	char *circle = trace->has_circle ? trace_sibling(trace, CIRCLE_SUFFIX) : NULL;
	struct process_page page;
	int fd = rings_open(trace, trace->ring_path, O_RDONLY, &page);

	if (fd >= 0 && page.magic == RING_MAGIC)
		unlink(trace->ring_path);
	if (fd >= 0)
		close(fd);
	if (circle)
		unlink(circle);
	free(circle);
}

static bool may_be_written_to(const struct trace *trace)
{
	return trace->process.live || trace->process.state_unknown ||
	       (trace->is_elsewhere && !trace_is_finished(trace));
}

/* The rings are about to go, and they alone know of an _exit(). */
static int gather_notes(struct buffer *all, const struct trace *trace, const struct buffer *given)
{
	const struct libtrace_process *process = &trace->process;

	if (buffer_append(all, given->bytes, given->size))
		return -1;
	if (!trace->has_rings || process->immediate_exit < 0)
		return 0;
	return note_begin(all, "_exit") ?: note_add(all, arg_signed("status", process->immediate_exit))
				       ?: note_add(all, arg_unsigned("tid", process->immediate_exit_tid));
}

int trace_append_rings(struct libtrace_reader *reader, size_t process, const struct buffer *notes)
{
	const struct trace *trace = reader->traces[process];
	struct chunk_head head = {.kind = CHUNK_NOTES,
				  .capture_id = trace->capture_id,
				  .pid = trace->process.pid,
				  .clock.newer.monotonic_ns = (uint64_t)trace->process.alive_ns};
	struct buffer all_notes = {0};
	struct buffer note_chunk = {0};
	struct buffer scratch = {0};
	int result = 0;
	int fd;

	if (may_be_written_to(trace) || trace->damaged || trace->flags & FILE_WRITE_FAILED)
		return 0;
	fd = open(trace->file_path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0 || gather_notes(&all_notes, trace, notes) ||
	    chunk_pack(&note_chunk, &head, &all_notes, &scratch) || append(fd, trace, &note_chunk))
		result = reader_fail(reader, "cannot add to %s: %m", trace->file_path);
	else
		remove_leftovers(trace);
	if (fd >= 0)
		close(fd);
	buffer_free(&all_notes);
	buffer_free(&note_chunk);
	buffer_free(&scratch);
	return result;
}

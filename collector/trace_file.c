#include "collector/trace_file.h"

#include "runtime/capture.h"
#include "runtime/identity.h"
#include "runtime/say.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Kept free under LIBTRACE_MAX_SIZE, for the note in which `tracectl record` stores how the command ended. */
enum {
	RUN_NOTE_BYTES = 512
};

static struct file_head current_head(const struct trace_file *file)
{
	struct file_head head = {.flags = file->flags,
				 .capture_id = capture.id,
				 .dropped = atomic_load(&capture.page->dropped),
				 .least_bytes = file->size};

	file_head_seal(&head);
	return head;
}

static bool pack_notes(const struct buffer *notes)
{
	struct chunk_head head = {.kind = CHUNK_NOTES,
				  .capture_id = capture.id,
				  .pid = (uint32_t)capture.pid,
				  .clock = capture.clock.line};

	return !chunk_pack(&capture.packed, &head, notes, &capture.encoder.lz4_state);
}

int trace_file_create(struct trace_file *file)
{
	struct file_head head = current_head(file);
	struct buffer *notes = &capture.modules.notes;
	int error;

	if (buffer_append(&capture.packed, &head, sizeof(head)) || !identity_note(notes) ||
	    !pack_notes(notes))
		return -ENOMEM;
	error = held_open(&file->held, O_WRONLY | O_CREAT | O_EXCL, 0666);
	if (error)
		return error;
	file->size = capture.packed.size;
	error = held_write(&file->held, capture.packed.bytes, capture.packed.size, 0);
	if (error) {
		unlink(file->held.path);
		held_close(&file->held);
	}
	return error;
}

static bool fits(const struct trace_file *file, size_t size)
{
	return file->size + size + RUN_NOTE_BYTES <= capture.settings.max_bytes;
}

static void fail(struct trace_file *file, const char *reason)
{
	int fd = held_descriptor(&file->held);

	file->flags |= FILE_WRITE_FAILED;
	atomic_fetch_or(&capture.page->flags, PAGE_TRACE_FAILED);
	say_fault("cannot write %s: %s; further events are dropped and counted", file->held.path, reason);
	/* Half a chunk would read as damage. */
	if (fd >= 0 && ftruncate(fd, (off_t)file->size))
		return;
}

bool trace_file_append(struct trace_file *file, const void *chunks, size_t size)
{
	int error;

	if (file->flags & FILE_WRITE_FAILED)
		return false;
	if (!fits(file, size)) {
		fail(file, "LIBTRACE_MAX_SIZE is reached");
		return false;
	}
	error = held_write(&file->held, chunks, size, file->size);
	if (error)
		fail(file, error == -ENOENT ? "it has been deleted" : fault_text(error));
	else
		file->size += size;
	return !error;
}

void trace_file_add_notes(struct trace_file *file, const struct buffer *notes)
{
	capture.packed.size = 0;
	if (pack_notes(notes) && fits(file, capture.packed.size))
		trace_file_append(file, capture.packed.bytes, capture.packed.size);
}

bool trace_file_update_head(struct trace_file *file)
{
	struct file_head head = current_head(file);

	return !held_write(&file->held, &head, sizeof(head), 0);
}

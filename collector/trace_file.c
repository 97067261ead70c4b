#include "collector/trace_file.h"

#include "runtime/say.h"

#include <fcntl.h>
#include <unistd.h>

/* Kept free under LIBTRACE_MAX_SIZE, for the note in which `tracectl record` stores how the command ended. */
enum {
	RUN_NOTE_BYTES = 512
};

static struct file_head current_head(const struct trace_file *file)
{
	struct file_head head = {.flags = file->flags,
				 .capture_id = file->facts->id,
				 .dropped = atomic_load(&file->page->dropped),
				 .least_bytes = file->size};

	file_head_seal(&head);
	return head;
}

int note_add_all(struct buffer *notes, const struct arg *args)
{
	int error = 0;

	for (; args->key && !error; args++)
		error = note_add(notes, *args);
	return error;
}

int trace_file_add_note(struct trace_file *file, const char *name, const struct arg *args)
{
	size_t size_before = file->notes.size;
	int error = note_begin(&file->notes, name) ?: note_add_all(&file->notes, args);

	if (error)
		file->notes.size = size_before;
	return error;
}

static int pack_notes(struct trace_file *file)
{
	struct chunk_head head = {.kind = CHUNK_NOTES,
				  .capture_id = file->facts->id,
				  .pid = (uint32_t)file->facts->pid,
				  .clock = file->encoder->head.clock};
	int error = chunk_pack(&file->packed, &head, &file->notes, &file->encoder->lz4_state);

	file->notes.size = 0;
	return error;
}

int trace_file_create(struct trace_file *file, struct process_page *page, struct encoder *encoder)
{
	struct file_head head;
	int error;

	file->page = page;
	file->encoder = encoder;
	memcpy(file->held.path, page->trace_path, sizeof(file->held.path) - 1);
	head = current_head(file);
	if (buffer_append(&file->packed, &head, sizeof(head)) || pack_notes(file))
		return -ENOMEM;
	error = held_open(&file->held, O_WRONLY | O_CREAT | O_EXCL, 0666);
	if (error)
		return error;
	file->size = file->packed.size;
	error = held_write(&file->held, file->packed.bytes, file->packed.size, 0);
	if (error) {
		unlink(file->held.path);
		held_close(&file->held);
	}
	return error;
}

static bool fits(const struct trace_file *file, size_t size)
{
	return file->size + size + RUN_NOTE_BYTES <= file->facts->settings.max_bytes;
}

static void give_up(struct trace_file *file, const char *reason)
{
	int fd = held_descriptor(&file->held);

	file->flags |= FILE_WRITE_FAILED;
	atomic_fetch_or(&file->page->flags, PAGE_TRACE_FAILED);
	say_fault("cannot write %s: %s; further events are dropped and counted", file->held.path, reason);
	/* Half a chunk would read as damage. */
	if (fd >= 0 && ftruncate(fd, (off_t)file->size))
		return;
}

int trace_file_append(struct trace_file *file, const void *chunks, size_t size)
{
	int error;

	if (file->flags & FILE_WRITE_FAILED)
		return -EIO;
	if (!fits(file, size)) {
		give_up(file, "LIBTRACE_MAX_SIZE is reached");
		return -EFBIG;
	}
	error = held_write(&file->held, chunks, size, file->size);
	if (error)
		give_up(file, error == -ENOENT ? "it has been deleted" : fault_text(error));
	else
		file->size += size;
	return error;
}

void trace_file_write_notes(struct trace_file *file)
{
	file->packed.size = 0;
	if (file->notes.size && !pack_notes(file) && fits(file, file->packed.size))
		trace_file_append(file, file->packed.bytes, file->packed.size);
}

void trace_file_count_dropped(struct trace_file *file, uint64_t records)
{
	atomic_fetch_add_explicit(&file->page->dropped, records, memory_order_relaxed);
}

int trace_file_update_head(struct trace_file *file)
{
	struct file_head head = current_head(file);

	return held_write(&file->held, &head, sizeof(head), 0);
}

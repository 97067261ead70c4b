/* Of the files that hold one capture, such as a trace and its backup, only the fullest is read. */
#include "analysis/reader/internal.h"

#include <stdlib.h>

/* An imported file that has no id has all its chunks in memory. */
static int compare_captures(const struct trace *a, const struct trace *b)
{
	int order = ORDER(a->is_imported, b->is_imported) ?: ORDER(a->capture_id, b->capture_id) ?: ORDER(a->process.pid, b->process.pid);

	if (order || !a->is_imported)
		return order;
	return ORDER(a->memory_bytes, b->memory_bytes)
		       ?: a->memory_bytes ? memcmp(a->memory, b->memory, a->memory_bytes)
					  : 0;
}

static bool is_whole(const struct trace *trace)
{
	return trace_is_finished(trace) && !trace->damaged;
}

static int compare_fullest_first(const void *left, const void *right)
{
	const struct trace *a = *(struct trace *const *)left;
	const struct trace *b = *(struct trace *const *)right;

	return compare_captures(a, b) ?: ORDER(is_whole(b), is_whole(a)) ?: ORDER(b->process.live, a->process.live)
		?: ORDER(b->process.recorded, a->process.recorded) ?: ORDER(a->damaged, b->damaged)
		?: ORDER(!!a->warnings.size, !!b->warnings.size) ?: ORDER(b->file_bytes, a->file_bytes)
		?: ORDER(strlen(a->file_path), strlen(b->file_path)) ?: strcmp(a->file_path, b->file_path);
}

/* An older copy is harmless. One that is shorter than its own head says was cut, as other files here may be.
 */
static void drop_copy(struct trace *copy, const struct trace *fullest)
{
	if (copy->indexed_bytes < copy->least_bytes) {
		reader_warn(copy->reader, "%s is a copy of %s that is cut short or damaged; skipping it",
			    copy->file_path, fullest->file_path);
		copy->reader->unreadable_files++;
	}
	trace_free(copy);
}

void copies_drop(struct libtrace_reader *reader)
{
	size_t kept = 0;

	qsort(reader->traces, reader->trace_count, sizeof(struct trace *), compare_fullest_first);
	for (size_t i = 0; i < reader->trace_count; i++) {
		if (kept && !compare_captures(reader->traces[kept - 1], reader->traces[i]))
			drop_copy(reader->traces[i], reader->traces[kept - 1]);
		else
			reader->traces[kept++] = reader->traces[i];
	}
	reader->trace_count = kept;
}

/* Writes the trace file. Its first failure is final: from then on, records are only counted. */
#pragma once

#include "format/frame.h"
#include "runtime/system.h"

struct trace_file {
	struct held_file held;
	uint64_t size;
	uint32_t flags;
};

/* All under the drain lock, or before the capture is on. */
int trace_file_create(struct trace_file *file);
bool trace_file_append(struct trace_file *file, const void *chunks, size_t size);
void trace_file_add_notes(struct trace_file *file, const struct buffer *notes);
/* Rewrites the head in place, which needs no new space, with the flags and the count of dropped records. */
bool trace_file_update_head(struct trace_file *file);

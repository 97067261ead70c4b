/* The one place where the offline side writes to a trace. */
#pragma once

#include "common/buffer.h"
#include "libtrace/reader.h"

/*
 * Appends the process's leftover rings and `notes` to its trace, and removes the ring file. It leaves alone a
 * process that may be alive, and a trace that is damaged or full.
 */
int trace_append_rings(struct libtrace_reader *reader, size_t process, const struct buffer *notes);

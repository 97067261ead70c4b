/* Writes one thread after another as ring records, and has the encoder make chunks of them. */
#pragma once

#include "analysis/import/trace_event/conversion.h"

/* A record without its name and arguments, which its payload has. */
struct written {
	unsigned kind;
	size_t depth;
	int64_t ns;
	payload_place payload;
	uint64_t values[RECORD_VALUES];
};

struct writer *writer_new(struct conversion *conversion);
/* Returns -1 if anything has failed since the writer was made. */
int writer_finish(struct writer *writer);
bool writer_has_failed(const struct writer *writer);

/* Ends the thread before it, whose open ranges then never end. The threads of a process come together. */
void writer_begin_thread(struct writer *writer, uint64_t track);
/* Call it between items, so that a chunk ends with no async range begun. No range has begun after `ns`. */
void writer_make_room(struct writer *writer, int64_t ns);
void writer_put(struct writer *writer, struct written record);
/* The stop of an async range, on any thread of the process. */
void writer_put_stop(struct writer *writer, struct written record, uint32_t thread);
void writer_put_link_end(struct writer *writer, int64_t ns, uint64_t number, enum libtrace_link_role role);
/* The process lasts at least until then. */
void writer_note_time(struct writer *writer, int64_t ns);

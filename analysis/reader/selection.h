/* Which processes a reader leaves out on purpose, beyond what libtrace/reader.h says. */
#pragma once

#include "libtrace/reader.h"

/* What one `tracectl record` has started. The texts must outlive libtrace_open(). */
struct recording {
	const char *name; /* as in RECORD_VARIABLE */
	const char *run_id;
	bool is_one_rank; /* a launcher started it, so other ranks are for other commands to record */
};

/* Call it before opening. */
void reader_keep_recording(struct libtrace_reader *reader, struct recording recording);
/* Whether a process with this rank would be among the reader's, whatever its pid, had it left a trace. */
bool reader_expects_rank(const struct libtrace_reader *reader, int64_t rank);
/* Whether its rank is a launcher's, which skips no number. RANK and LOCAL_RANK may be anyone's. */
bool reader_rank_is_launchers(const struct libtrace_reader *reader, size_t process);

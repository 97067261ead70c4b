/* Whether a process that is gone had finished its work. Only the command of `tracectl` has a stored status.
 */
#pragma once

#include "analysis/model/gaps.h"

struct doubtful_end {
	enum gap_kind kind;
	char *what; /* NULL if there is no doubt; the caller frees it */
};

/* `has_cuts` says that the capture has cut ranges. */
struct doubtful_end end_examine(struct libtrace_reader *reader, const struct libtrace_process *process,
				bool has_cuts);
/* A few words for people, which the caller frees. */
char *end_describe(struct libtrace_reader *reader, const struct libtrace_process *process, bool has_cuts);
/* Whether the process gave exit() a status of 0, or gave that to _exit() with no work left undone. */
bool exited_well(struct libtrace_reader *reader, const struct libtrace_process *process);

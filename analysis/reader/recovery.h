/*
 * Takes in the events that have not reached a trace file, whether their process is dead or still writing.
 *
 * They are in its rings, or in the circle file of a flight recorder. The reader copies both, and finishes the
 * collector's work in memory. The file's last chunks tell where each thread stood; the rings are encoded from
 * there; and a last chunk reports the ranges that are still open.
 */
#pragma once

#include "analysis/reader/internal.h"

struct block_copy {
	uint32_t thread;
	uint32_t tid;
	uint32_t used;
	bool sealed;
	struct ring_position consumed; /* its sequence is the block's */
	uint64_t unrecorded_tick;
	uint8_t *bytes;
};

struct ring_copy {
	struct process_page page;
	bool live;
	struct block_copy *blocks; /* by thread, then sequence */
	size_t block_count;
};

/* rings.c: a descriptor and the first page of the trace's ring file, or -1 and errno. `path` may be NULL. */
int rings_open(const struct trace *trace, const char *path, int access, struct process_page *page);
/* Looks beside the trace, then where the process said. NULL if the trace's rings are in neither place. */
struct ring_copy *rings_copy(struct trace *trace);
void rings_free(struct ring_copy *rings);

/* circle.c: whether the trace has a circle, whose bytes it has then appended to `copy`. */
bool circle_try_copy(const struct trace *trace, struct buffer *copy);
/* Lists the whole chunks of `copy` that the file lacks, and puts all in order. */
int circle_merge(struct trace *trace, const struct buffer *copy);

/* lives.c: the present on the process's clock. Read it before the rings, and give it to judge_life(). */
int64_t now_for(const struct libtrace_process *process);
/* `rings` may be NULL. */
void judge_life(struct trace *trace, const struct ring_copy *rings, int64_t now_ns);
/* Warns if a flight recorder has ended and its circle is missing. */
void check_circle(const struct trace *trace);

/* leftover.c. `rings` may be NULL. */
int leftover_encode(struct trace *trace, const struct ring_copy *rings, uint32_t replay_from);

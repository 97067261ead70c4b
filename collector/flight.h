/*
 * The flight recorder. Event chunks go round a file of bounded size, the circle, each overwriting the oldest.
 * They reach the trace file only when a snapshot or the exit saves them. Without a circle, each goes there at
 * once. All of it runs under the drain lock, or at start-up.
 */
#pragma once

#include "collector/async_ends.h"
#include "collector/trace_file.h"

struct flight {
	struct trace_file *file;
	_Atomic uint32_t *progress; /* shows waiting threads that a long save is not stuck */
	uint64_t capacity;          /* 0 if there is no circle */
	uint64_t next_offset;
	struct buffer index;    /* a struct circle_chunk for each chunk, oldest first */
	size_t oldest;          /* those before it in the index have been overwritten */
	uint64_t save_until_ns; /* the end of the latest snapshot */
	uint64_t quarter_bytes; /* written in this quarter of a lap */
	uint32_t quarter_began; /* a sequence number */
	uint32_t fading_before; /* where the quarter before it began */
	uint32_t saved_for_starts;
	struct async_ends unpaired; /* the trigger fills it */
	struct buffer copy;
	struct held_file circle;
};

/* Why a stretch of time is saved. */
struct snapshot {
	const char *cause;
	const char *name; /* of the slow range, or empty */
	uint64_t dur_ns;
	uint64_t from_ns;
	uint64_t to_ns;
};

void flight_start(struct flight *flight, struct trace_file *file, _Atomic uint32_t *progress,
		  const char *directory, const char *name);
/* Takes a packed event chunk. If that fails, it is lost. */
int flight_add(struct flight *flight, const struct buffer *chunk);
/* Whether the chunk with this sequence number will be overwritten before long. */
bool flight_is_fading(const struct flight *flight, uint32_t sequence);
/* Notes the snapshot, and saves the chunks that overlap it, also those that are yet to be written. */
void flight_save(struct flight *flight, const struct snapshot *snapshot);
/* A snapshot of all that the circle holds. */
void flight_save_on_request(struct flight *flight);
/* Saves what is left and removes the circle. */
void flight_end(struct flight *flight);

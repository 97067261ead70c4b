/* What the reader's files share. */
#pragma once

#include "analysis/util/array.h"
#include "analysis/util/utf8.h"
#include "common/parse.h"
#include "format/decoder.h"
#include "format/encoder.h"

#include <pthread.h>
#include <regex.h>
#include <sys/types.h>

/* Where a chunk is, and enough of its head to decide whether to read it. */
struct chunk {
	uint64_t offset;
	uint64_t reach_ns;
	uint64_t last_ns;
	uint64_t drained_ns; /* no event of this chunk or an earlier one is later */
	uint32_t sequence;
	uint32_t replay_from;
	uint8_t kind;
	uint8_t flags;
	bool in_memory; /* from the rings or the circle: `offset` is into trace.memory */
	atomic_bool damaged;
};

struct trace {
	struct libtrace_process process;
	struct libtrace_reader *reader;
	dev_t device;
	ino_t inode;
	char *file_path; /* as the system knows it; process.path is for showing */
	char *ring_path;
	uint64_t capture_id;
	uint64_t family;
	uint64_t birth;
	uint32_t flags; /* enum file_flag */
	uint64_t least_bytes;
	uint64_t indexed_bytes; /* the end of the last good chunk */
	uint64_t file_bytes;
	bool tail_is_garbage; /* as opposed to the start of a chunk */
	bool lost_head;
	bool is_armnn; /* a capture of Arm NN's, all of whose chunks are in `memory` */
	bool is_flight;
	bool has_circle;
	bool has_rings;
	bool lost_rings;
	bool lost_tail; /* so what was open at the end is unknown */
	struct chunk *chunks;
	size_t chunk_count;
	uint8_t *memory; /* the chunks that are not in the file */
	size_t memory_bytes;
	size_t foldable_bytes; /* of `memory`: the rest reports the ranges that are still open */
	_Atomic uint64_t damaged;
	int64_t overwritten_until_ns; /* 0 unless a flight recorder has let events go */
	struct time_window window;
	int64_t async_from_ns; /* earlier chunks are not searched for the starts of async ranges */
};

/* Whether the chunk may hold events of the trace's time window. */
static inline bool chunk_in_window(const struct trace *trace, const struct chunk *chunk)
{
	return (int64_t)chunk->last_ns >= trace->window.from_ns &&
	       (int64_t)chunk->reach_ns <= trace->window.to_ns;
}

struct group {
	regex_t pattern;
	char *name;
};

struct interval {
	uint64_t first;
	uint64_t last;
};

struct filters {
	char **names;
	size_t name_count;
	struct group *groups;
	size_t group_count;
	struct interval *pids;
	size_t pid_count;
	struct interval *ranks;
	size_t rank_count;
	category_set categories;
	uint64_t from_ns;
	uint64_t to_ns;
	bool last;
	char *run_id;
};

struct libtrace_reader {
	struct filters filters;
	struct trace **traces;
	size_t trace_count;
	size_t run_count;
	struct sites *sites;
	uint64_t unreadable_files;
	_Atomic uint64_t unmatched;
	pthread_mutex_t message_lock;
	libtrace_warning_handler warn;
	void *warn_context;
	libtrace_progress_handler progress;
	void *progress_context;
	char error[3072];
};

/* reader.c. reader_fail() returns -1. */
int reader_fail(struct libtrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void reader_warn(struct libtrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Counts the damage, and warns of a file's first. */
void trace_damaged(struct trace *trace, const char *what, uint64_t offset);

/* trace.c. NULL, with the reader's error set, if the file is of no use. */
struct trace *trace_open(struct libtrace_reader *reader, const char *path);
/* Takes in the rings and the ranges that are still open. */
int trace_complete(struct libtrace_reader *reader, struct trace *trace);
void trace_free(struct trace *trace);

/* index.c: lists the chunks that the file has gained since the last call. */
int index_update(struct libtrace_reader *reader, struct trace *trace, int fd);
bool index_add(struct trace *trace, const struct chunk_head *head, uint64_t offset, bool in_memory);
/* Appends a packed chunk to `memory`, and lists it. */
bool index_add_in_memory(struct trace *trace, const struct buffer *packed);
int read_exactly(int fd, void *bytes, size_t size, uint64_t offset);

/* args.c: the next ", key = " of PyTorch's in `text`, or NULL. */
const char *pytorch_suffix_find(const char *text);

/* filter.c */
void filters_init(struct filters *filters);
void filters_free(struct filters *filters);
bool filters_keep_process(const struct filters *filters, const struct libtrace_process *process);
/* Renames the label if a group takes it. */
bool filters_keep_label(const struct filters *filters, struct libtrace_label *label, unsigned category);

/* runs.c: sorts the traces by their start, and works out their runs and common timeline. */
int runs_assign(struct libtrace_reader *reader);

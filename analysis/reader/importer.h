/*
 * What an importer gives the reader, and what it gets.
 *
 * An importer makes a file of a foreign format look like a trace. It encodes the file's events as chunks,
 * which are then read like any others. The reader names no format: analysis/import/ defines the list.
 */
#pragma once

#include "format/encoder.h"
#include "libtrace/reader.h"

#define MEMORY_CHUNK_BYTES (1 << 20) /* the size at which to finish a chunk that is encoded offline */

/* The file that is being imported, and the trace and process that it becomes. */
struct import {
	const char *path;
	struct libtrace_reader *reader;
	struct trace *trace;
	struct libtrace_process *process;
};

/* What tells the reader which processes belong together. */
struct import_origin {
	uint64_t file;  /* a hash of its contents, and not 0 */
	uint64_t clock; /* equal for files whose times count from one instant */
	const char *host;
	int64_t rank; /* or -1 */
	int64_t world_size;
	bool has_ranks; /* some process of the file has one */
};

enum {
	IMPORTED_CATEGORY_BYTES = 63,
	IMPORTED_SOURCE_BYTES = 180
};

enum import_claim {
	CLAIM_NONE,
	CLAIM_IF_NAMED, /* an export of ours, which must not be counted with the traces that it lies among */
	CLAIM_IF_ALONE, /* also in a directory that has no other kind of trace */
	CLAIM_ALWAYS,   /* also when a search of a directory finds it */
};

struct importer {
	enum import_claim (*claim)(const char *path);
	int (*load)(const struct import *import);
};

/* The last is all NULL. */
extern const struct importer importers[];

/* Sets what libtrace_error() gives, and returns -1. */
int reader_fail(struct libtrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void reader_warn(struct libtrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Counts the damage, and warns of a file's first. */
void trace_damaged(struct trace *trace, const char *what, uint64_t offset);
int trace_add_to_command(struct trace *trace, const char *word);
/* Finishes the encoder's chunk as the trace's next. It fails once those in memory take over `most_bytes`. */
int trace_add_encoded(struct trace *trace, struct encoder *encoder, size_t most_bytes);
/* Finishes it as the process's next too, but in bounded memory. Both ends of an async range must be in it. */
int import_store_chunk(const struct import *import, struct encoder *encoder);
/* For a negative errno from analysis/util/store.h. */
int import_fail_to_store(const struct import *import, int error);
/* Makes `import`, which must be at the file's last process so far, stand for another. */
int import_add_process(struct import *import);
/* Call it once the process has its chunks and times. */
int import_set_origin(const struct import *import, const struct import_origin *origin);
/* A number above 0, or -1. As the site of a label of CATEGORY_TRACE_EVENT, it stands for these two texts. */
int import_category(const struct import *import, const char *name, const char *source);
/* `kind` is the key of a gap. */
int import_add_lack(const struct import *import, const char *kind, uint64_t count, const char *what);
/* Like a system call, it leaves the message to its caller. -1 if the bytes are not all there. */
int read_exactly(int fd, void *bytes, size_t size, uint64_t offset);

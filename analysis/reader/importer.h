/*
 * What an importer gives the reader, and what it gets.
 *
 * An importer makes a file of a foreign format look like a trace. It encodes the file's events as chunks in
 * memory, which are then read like any others. The reader names no format: analysis/import/ defines the list.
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

enum import_claim {
	CLAIM_NONE,
	CLAIM_IF_NAMED, /* an export of ours, which must not be counted with the traces that it lies among */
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
/* Counts the damage, and warns of a file's first. */
void trace_damaged(struct trace *trace, const char *what, uint64_t offset);
int trace_add_to_command(struct trace *trace, const char *word);
/* Finishes the encoder's chunk as the trace's next. It fails once those in memory take over `most_bytes`. */
int trace_add_encoded(struct trace *trace, struct encoder *encoder, size_t most_bytes);
/* Like a system call, it leaves the message to its caller. -1 if the bytes are not all there. */
int read_exactly(int fd, void *bytes, size_t size, uint64_t offset);

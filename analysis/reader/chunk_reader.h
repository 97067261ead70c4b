/*
 * One thread's means of reading chunks. It fetches, checks and decompresses them, with one file open at a
 * time, and has a decoder that the reader's filters steer.
 */
#pragma once

#include "analysis/reader/async.h"
#include "analysis/reader/nodes.h"
#include "analysis/reader/scope.h"

struct chunk_reader {
	const struct trace *trace;      /* of the loaded chunk */
	const struct trace *open_trace; /* of `fd` */
	int fd;
	struct buffer stored;
	struct buffer raw; /* the loaded chunk: head.raw_bytes */
	struct chunk_head head;
	struct made_name *made_names;
	struct enclosure enclosure;
	struct node_giver nodes;

	/* Set by the user. */
	libtrace_handler on_event;
	void *context;
	bool is_unfiltered;            /* it gets events whether or not they pass the filters */
	struct async_matcher *matcher; /* NULL if async ranges are not wanted */
	struct decoder decoder;        /* its types, at least */
};

/* NULL if there is no memory. */
struct chunk_reader *chunk_reader_new(void);
void chunk_reader_free(struct chunk_reader *chunks);
/* Whether the chunk is whole, and so loaded. Damage is counted, and is no error. */
bool chunk_reader_try_load(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk);
/* Loads and decodes an event chunk. Returns what a handler did, if not 0. */
int chunk_reader_decode(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk);
/* For a handler: whether the end of a link passes the filters. It goes by the name of its range. */
bool chunk_reader_keeps_end(struct chunk_reader *chunks, const struct libtrace_event *end);

/* read.c: one process's ranges, or only its async ones, on this thread and with no word of progress. */
int trace_read_alone(struct trace *trace, bool async_only, libtrace_handler handler, void *context);

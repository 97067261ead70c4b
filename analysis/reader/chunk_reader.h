/* One thread's means of reading event chunks: a loader, and a decoder that the reader's filters steer. */
#pragma once

#include "analysis/reader/async.h"
#include "analysis/reader/loader.h"

struct chunk_reader {
	struct loader loader;
	struct async_matcher *matcher; /* NULL if async ranges are not wanted */
	struct decoder decoder;        /* the user sets its types, handlers and context */
};

/* NULL if there is no memory. */
struct chunk_reader *chunk_reader_new(void);
void chunk_reader_free(struct chunk_reader *chunks);
/* Returns what a handler did, if not 0. Damage is counted, and is no error. */
int chunk_reader_decode(struct chunk_reader *chunks, struct trace *trace, struct chunk *chunk);

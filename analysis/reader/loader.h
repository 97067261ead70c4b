/* Fetches, checks and decompresses chunks, with one file open at a time. Zeroed, it is ready. */
#pragma once

#include "analysis/reader/internal.h"

struct loader {
	const struct trace *trace;      /* of the loaded chunk */
	const struct trace *open_trace; /* of `fd` */
	int fd;
	struct buffer stored;
	struct buffer raw; /* the loaded chunk: head.raw_bytes */
	struct chunk_head head;
};

/* -1 if the chunk is damaged, which it has then counted. */
int loader_load(struct loader *loader, struct trace *trace, struct chunk *chunk);
void loader_free(struct loader *loader);
void chunk_damaged(struct trace *trace, struct chunk *chunk);

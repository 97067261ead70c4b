/*
 * Bytes that are appended, and read back from any place. Once they pass `memory_bytes`, they go to an unnamed
 * file in TMPDIR. Nothing here exits, so the reader library uses it too.
 */
#pragma once

#include "common/buffer.h"

#include <stdio.h>

/* Set `memory_bytes` and zero the rest. */
struct store {
	size_t memory_bytes;
	uint64_t size;

	/* Private. */
	struct buffer latest; /* what the file lacks */
	FILE *file;
};

/* Both return 0 or a negative errno. Several threads may read at once. */
int store_append(struct store *store, const void *bytes, size_t size);
int store_read(const struct store *store, void *bytes, size_t size, uint64_t offset);
void store_free(struct store *store);

const char *temporary_directory(void);
/* An unnamed file there, to write and read. NULL and errno if it fails. */
FILE *temporary_file(void);

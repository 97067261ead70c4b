/*
 * What the surveys of tasks, nodes and scopes share. Each reads a process as the reader opens, and keeps what
 * a read must know beyond one chunk, within a limit for all processes together.
 */
#pragma once

#include "analysis/reader/internal.h"

#include <search.h>
#include <stdlib.h>

enum {
	SURVEY_TOO_LARGE = 1
};

struct survey_room {
	struct libtrace_reader *reader;
	size_t max_bytes;
	size_t bytes;
};

/* `memory` is what was just allocated. 0, SURVEY_TOO_LARGE, or -1 if it is NULL. */
static inline int survey_account(struct survey_room *room, const void *memory, size_t bytes)
{
	if (!memory)
		return reader_fail(room->reader, "out of memory");
	room->bytes += bytes;
	return room->bytes > room->max_bytes ? SURVEY_TOO_LARGE : 0;
}

/* Adds an item to an array. */
#define SURVEY_APPEND(room, items, count, ...)                            \
	(survey_account(room, ARRAY_GROW(items, count), sizeof(*(items))) \
		 ?: ((items)[(count)++] = __VA_ARGS__, 0))

/* Puts what malloc() gave in a tsearch() tree, and returns it. NULL if either has no memory. */
static inline void *survey_adopt(void **tree, void *item, int (*compare)(const void *, const void *))
{
	if (item && tsearch(item, tree, compare))
		return item;
	free(item);
	return NULL;
}

/* Allocation for tracectl, which has no way to go on without memory. The reader library uses none of this. */
#pragma once

#include "analysis/util/array.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* What the program does when memory runs out, on whichever thread. It must not return. */
extern void (*on_out_of_memory)(void);
/* Gives `memory` back, unless it is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
/* A copy of any bytes as valid UTF-8. */
char *text_repaired(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list args) __attribute__((returns_nonnull));

/* A text that is written through a stream. Once that is closed, `text` is the caller's to free. */
struct text_stream {
	FILE *out;
	char *text;
	size_t size;
};

FILE *text_stream_open(struct text_stream *stream);
char *text_stream_close(struct text_stream *stream);

/* Adds a zeroed element to a heap array, counts it, and gives its address. */
#define APPEND(array, count) ((__typeof__(array))array_append((void *)&(array), &(count), sizeof(*(array))))
void *array_append(void *array, size_t *count, size_t element_size) __attribute__((returns_nonnull));
/* qsort() may not be given the NULL of an empty array. */
#define SORT(array, count, compare) \
	((count) ? qsort((void *)(array), count, sizeof(*(array)), compare) : (void)0)

/* Marks a pointer variable whose memory is freed at the end of its block. */
#define SCOPED __attribute__((cleanup(free_variable)))
void free_variable(void *pointer);

/* Messages of the offline tool, and allocation that ends it when memory runs out. */
#pragma once

#include <stddef.h>

enum exit_status {
	STATUS_DONE,
	STATUS_GATE_FAILED,
	STATUS_UNUSABLE,
	STATUS_INCONCLUSIVE
};

/* Each writes one line to stderr, made safe for a terminal. fail() exits with STATUS_UNUSABLE. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Adds a zeroed element to a heap array, counts it, and gives its address. */
#define APPEND(array, count) ((__typeof__(array))array_append((void *)&(array), &(count), sizeof(*(array))))

void *array_append(void *array, size_t *count, size_t element_size) __attribute__((returns_nonnull));

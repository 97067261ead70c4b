/* A program's bytes as valid UTF-8. Only the offline side links this. */
#pragma once

#include <stddef.h>

/* `out` needs 3 * size + 1 bytes. Returns the size of the result. */
size_t utf8_repair(char *out, const void *text, size_t size);
/* NULL if there is no memory. */
char *utf8_duplicate(const void *text, size_t size);

/* A file that takes its final name only when it is whole. A command has one at a time. */
#pragma once

#include <stdio.h>

/* NULL and "-" mean stdout. A file that is never closed is removed at exit. */
FILE *destination_open(const char *path);
/* Where the bytes are going meanwhile; NULL for stdout, a pipe or a device. */
const char *destination_temporary_path(void);
/* Fails if anything could not be written. */
int destination_close(FILE *out);

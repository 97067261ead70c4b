/* A file that takes its final name only when it is whole. A command has one at a time. */
#pragma once

#include <stdio.h>

/* NULL and "-" mean stdout. */
FILE *destination_open(const char *path);
/* Where the bytes are going meanwhile; NULL for stdout, a pipe or a device. */
const char *destination_temporary_path(void);
/* Ends the tool with a message if anything could not be written. */
void destination_close(FILE *out);

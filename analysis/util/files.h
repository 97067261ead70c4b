/* Questions about files that several commands ask. */
#pragma once

#include <stdbool.h>

bool is_regular(const char *path);
/* The file that execvp() would try for `command`, which the caller frees. NULL if the PATH has none. */
char *program_find(const char *command);

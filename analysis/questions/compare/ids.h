/* Names that hold an id, such as "request 4711", differ from run to run and so cannot be paired as they are.
 */
#pragma once

#include "analysis/questions/compare/measurements.h"

/* Gives each such name that is gated an alias with '#' for its ids. False if there is none. */
bool ids_find(struct dictionary *aliases, const struct measurements *measurements);
/* A `--group` option, quoted for a shell, that joins these two names and their like. The caller frees it. */
char *ids_group_option(const char *one, const char *other);

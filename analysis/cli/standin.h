/* Decides whether a command gets the stand-in for ROCTX. */
#pragma once

#include <stdbool.h>

/* The stand-in's directory, to be freed. NULL if it is missing, or this machine has a real library. */
char *standin_directory(const char *libtrace_directory);
/* Whether the file at `path` names a ROCTX library. */
bool standin_wanted_by(const char *path);

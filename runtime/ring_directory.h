/* Where rings live when they cannot live beside the trace. */
#pragma once

#include "runtime/system.h"

/* On a network file system, a store to a mapped page may wait for the server. */
bool ring_directory_is_remote(const char *directory);
/* Extends `directory` to a folder in it that is private to the user, and clears out abandoned rings. */
int ring_directory_prepare(char directory[PATH_BYTES]);

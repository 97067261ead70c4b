/*
 * How a Python function is recorded. Its range's name also has its module, line and file. Thus each chunk and
 * each leftover ring can be read alone, and the collector stores all that once for a chunk.
 */
#pragma once

#include "common/boundary.h"

#define PYTHON_NAME_SEPARATOR "\x1f"
/* The qualified name, the module, the line and the file. The last is the first to be cut. */
#define PYTHON_NAME_FORMAT "%.*s" OWN_SUFFIX "%.*s" PYTHON_NAME_SEPARATOR "%ld" PYTHON_NAME_SEPARATOR "%.*s"

enum {
	PYTHON_NAME_MAX_BYTES = 1024,
	PYTHON_MODULE_MAX_BYTES = 180,
	PYTHON_FILE_MAX_BYTES = 1024
};

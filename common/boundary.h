/* Where a window starts or stops: a time, or the Nth range of a name. */
#pragma once

#include "common/parse.h"

enum {
	BOUNDARY_NAME_BYTES = 256
};

enum boundary_kind {
	BOUNDARY_NONE,
	BOUNDARY_PAUSED,
	BOUNDARY_TIME,
	BOUNDARY_NAME
};

struct boundary {
	enum boundary_kind kind;
	uint64_t value; /* nanoseconds since the first traced call, or N */
	size_t name_bytes;
	char name[BOUNDARY_NAME_BYTES];
};

/* NULL, or what is wrong with `text`. */
const char *boundary_parse(struct span text, bool may_be_paused, struct boundary *boundary);
/* Begins what we add to a name ourselves. */
#define OWN_SUFFIX ",\x1f"
/* The size of a range's name without PyTorch's suffixes, or ours. */
size_t name_without_suffixes(const char *name, size_t size);

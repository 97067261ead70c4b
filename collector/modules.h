/* Notes each loaded object with its build id, so that addresses can be named offline. */
#pragma once

#include "collector/trace_file.h"
#include "runtime/loader.h"

struct modules {
	uint64_t loads_seen;
	struct buffer noted; /* a hash of each one's place and path */
	/* Not on the stack, which may be a small one of the program's. */
	struct loader_walk walk;
	char name[PATH_BYTES];
	_Alignas(8) uint8_t notes[4096];
};

/* Cheap when nothing has been loaded since the last call. Under the drain lock. */
void modules_note_new(struct modules *modules, struct trace_file *file);

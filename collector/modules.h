/* Notes each loaded object with its build id, so that addresses can be named offline. */
#pragma once

#include "collector/trace_file.h"

struct modules {
	pthread_mutex_t lock; /* held while the loader's list is walked; taken after drain_lock */
	unsigned long long loads_seen;
	struct buffer noted; /* a hash of each one's place and path */
};

/* Cheap when nothing has been loaded since the last call. Under the drain lock. */
void modules_note_new(struct modules *modules, struct trace_file *file);

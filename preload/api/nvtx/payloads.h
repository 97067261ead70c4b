/* Turns the extended payloads of an event into its name and arguments, by the types that were registered. */
#pragma once

#include "preload/api/nvtx/nvtx.h"
#include "preload/record/annotated.h"

/* What an entry's name and arguments point into. */
struct payload_space {
	struct arg args[ANNOTATIONS_MAX];
	char texts[NAME_MAX_BYTES + 1024];
	size_t text_bytes; /* in use */
};

/*
 * Appends to the arguments of `entry`, which must be those of `space`. An entry that begins something and
 * has no name gets one. Whatever cannot be read, or has no room, is left out and flags the entry truncated.
 */
void payloads_read(struct entry *entry, struct payload_space *space, const struct nvtx_payload *payloads,
		   size_t count);

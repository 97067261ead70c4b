/*
 * Ranges whose end gives a name. It ends the innermost open range of that name, and later ones stay open. A
 * name that is not open ends nothing. The thread keeps a hash of each open range's whole name, so the answer
 * does not depend on what was recorded.
 */
#pragma once

#include "preload/record/annotated.h"

enum {
	NAMED_NOT_OPEN = -1
};

/* Call it after the push. */
void named_add(uint8_t channel, const char *name);
/* Forgets the range, and returns how many of the channel's lie above it. NULL names the innermost. */
int named_take(uint8_t channel, const char *name);

/* As annotated_record(), for an API whose pops are named. */
static ALWAYS_INLINE void named_record(struct annotated event, annotation_reader read)
{
	int above = event.kind == RECORD_POP_ARGS ? named_take(event.channel, event.name) : 0;

	if (LIKELY(!above)) {
		annotated_record(event, read);
	} else if (above == NAMED_NOT_OPEN) {
		event_record_surplus(event.channel, event.site, event.name);
	} else {
		struct annotated copy = event;

		annotated_pop_below(&copy, read, (uint16_t)above);
	}
	if (event.kind == RECORD_PUSH)
		named_add(event.channel, event.name);
}

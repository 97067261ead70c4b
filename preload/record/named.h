/*
 * Ranges whose end gives a name. It ends the innermost open range of that name, and later ones stay open. A
 * name that is not open ends nothing. The thread keeps the names of its open ranges, so the answer does not
 * depend on what was recorded. Nearly every end is for the latest range and has a short name, which is
 * compared with a copy. For the rest, named.c turns the copies into hashes.
 */
#pragma once

#include "preload/record/annotated.h"

enum {
	NAMED_NOT_OPEN = -1,
	NAMED_HASHED = SHORT_NAME_BYTES /* as a size, which no short name has */
};

struct named_range {
	union {
		uint8_t name[SHORT_NAME_BYTES];
		uint64_t hash; /* of the whole name */
	};
	size_t name_bytes;
	uint32_t depth; /* its channel's, while it is the innermost there */
	uint8_t channel;
};

/* Call it after the push. */
void named_add(uint8_t channel, const char *name);
/* Forgets the range, and returns how many of the channel's lie above it. NULL names the innermost. */
int named_take(uint8_t channel, const char *name);

/* The fast paths of those two. They return false, having done nothing, if more is needed. */
static ALWAYS_INLINE bool named_try_add(uint8_t channel, const char *name)
{
	struct producer *self = LIKELY(short_name_readable(name)) ? thread_try_enter() : NULL;
	struct named_range *range;
	struct buffer *list;
	bool done = false;

	if (UNLIKELY(!self))
		return false;
	list = &self->ring.lists[LIST_NAMED];
	if (LIKELY(list->size + sizeof(*range) <= list->capacity)) {
		range = (struct named_range *)(list->bytes + list->size);
		range->depth = channel_depth(&self->channels[channel]);
		range->channel = channel;
		done = LIKELY(range->depth) && LIKELY(short_name_copy(range->name, name, &range->name_bytes));
	}
	if (done)
		list->size += sizeof(*range);
	thread_set_idle(self);
	return done;
}

static ALWAYS_INLINE bool named_try_take(uint8_t channel, const char *name)
{
	struct producer *self = LIKELY(short_name_readable(name)) ? thread_try_enter() : NULL;
	const struct named_range *latest;
	struct buffer *list;
	bool done = false;

	if (UNLIKELY(!self))
		return false;
	list = &self->ring.lists[LIST_NAMED];
	if (LIKELY(list->size)) {
		latest = (const struct named_range *)(list->bytes + list->size) - 1;
		done = LIKELY(latest->channel == channel) &&
		       LIKELY(latest->depth == channel_depth(&self->channels[channel])) &&
		       LIKELY(short_name_agreement(latest->name, name) > latest->name_bytes);
	}
	if (done)
		list->size -= sizeof(*latest);
	thread_set_idle(self);
	return done;
}

/* As annotated_record(), for an API whose pops are named. */
static ALWAYS_INLINE void named_record(struct annotated event, annotation_reader read)
{
	int above = event.kind == RECORD_POP_ARGS && !named_try_take(event.channel, event.name)
			    ? named_take(event.channel, event.name)
			    : 0;

	if (LIKELY(!above)) {
		annotated_record(event, read);
	} else if (above == NAMED_NOT_OPEN) {
		event_record_surplus(event.channel, event.site, event.name);
	} else {
		struct annotated copy = event;

		annotated_pop_below(&copy, read, (uint16_t)above);
	}
	if (event.kind == RECORD_PUSH && !named_try_add(event.channel, event.name))
		named_add(event.channel, event.name);
}

/*
 * Events whose arguments come from an array of the program's. An API supplies a function that reads one
 * element. If all texts are short, they are copied straight into the ring; else the general path takes over.
 */
#pragma once

#include "preload/record/event.h"

enum {
	ANNOTATIONS_MAX = 64,
	/* The type, the key's size, the key, a string's size and its text. */
	SHORT_ARG_BYTES = 2 + SHORT_NAME_BYTES + 2 + SHORT_NAME_BYTES
};

/* Gives the key, type, and text or bits of one element, but no sizes. False if it is to be skipped. */
typedef bool (*annotation_reader)(const void *array, size_t index, struct arg *arg);

struct annotated {
	unsigned kind;
	uint8_t channel;
	const void *site;
	const char *name;
	const void *array;
	size_t count;
};

/* `id` is for RECORD_START. */
void annotated_record_generally(const struct annotated *event, annotation_reader read, uint64_t id);
/* Adds the event's values to the entry's arguments, which are at `args`, up to ANNOTATIONS_MAX of them. */
void annotated_read(struct entry *entry, struct arg *args, const struct annotated *event,
		    annotation_reader read);
/* A pop that leaves the channel's `above` innermost ranges open. */
void annotated_pop_below(const struct annotated *pop, annotation_reader read, uint16_t above);

static ALWAYS_INLINE bool short_text_copy(uint8_t *out, const char *text, size_t *size)
{
	return LIKELY(short_name_readable(text)) && LIKELY(short_name_copy(out, text, size));
}

/* Like arg_write(), but measures while it copies. NULL if the key or the text is not short. */
static ALWAYS_INLINE uint8_t *short_arg_write(uint8_t *out, const struct arg *arg)
{
	size_t size;

	if (!short_text_copy(out + 2, arg->key, &size))
		return NULL;
	out[0] = arg->type;
	out[1] = (uint8_t)size;
	out += 2 + size;
	if (arg->type != ARG_STRING) {
		memcpy(out, &arg->bits, 8);
		return out + 8;
	}
	if (!short_text_copy(out + 2, arg->text, &size))
		return NULL;
	memcpy(out, &size, 2);
	return out + 2 + size;
}

static ALWAYS_INLINE bool annotated_try(const struct annotated *event, annotation_reader read)
{
	struct entry entry = {.kind = event->kind};
	struct fast_path path;
	uint8_t *out, *args, *end;
	size_t name_bytes = 0;
	uint32_t tick_low;
	uint64_t tag;

	if (UNLIKELY(event->count > ANNOTATIONS_MAX) ||
	    !fast_path_enter(&path, event->channel, 32 + SHORT_NAME_BYTES + event->count * SHORT_ARG_BYTES))
		return false;
	out = (uint8_t *)path.block + path.used;
	prefetch_for_writing(out);
	prefetch_for_writing(out + 64);
	if (event->name && !short_text_copy(out + 16, event->name, &name_bytes))
		return fast_path_leave(&path, false);
	end = args = out + 24 + round_to_words(name_bytes);
	for (size_t i = 0; i < event->count; i++) {
		struct arg arg = {0};

		if (read(event->array, i, &arg) && !(end = short_arg_write(end, &arg)))
			return fast_path_leave(&path, false);
	}
	tag = path.channel->tag;
	if (UNLIKELY(entry_is_pop(&entry) && tag < path.channel->least_plain_tag) ||
	    !fast_path_ticks(&path, &tick_low))
		return fast_path_leave(&path, false);
	entry.kind |= end != args ? RECORD_HAS_ARGS : 0;
	path.channel->tag = tag_after(&entry, tag);
	store_head(out, entry_is_pop(&entry) ? tag - ONE_DEEPER : tag, entry.kind, tick_low);
	store_word(out + 8, label_word((uintptr_t)event->site, name_bytes));
	store_word(args - 8, (uint64_t)(end - args));
	block_publish(path.block, path.used + record_size(entry.kind, name_bytes, (size_t)(end - args)));
	return fast_path_leave(&path, true);
}

/* `kind` is RECORD_PUSH, RECORD_POP_ARGS, RECORD_MARK or RECORD_COUNTER. A NULL array is an empty one. */
static ALWAYS_INLINE void annotated_record(struct annotated event, annotation_reader read)
{
	event.count = event.array ? event.count : 0;
	if (event.kind == RECORD_POP_ARGS) {
		event.name = NULL;
		if (!event.count) {
			if (UNLIKELY(!event_try_pop(event.channel)))
				event_pop_at(event.channel, event.site);
			return;
		}
	}
	if (event.kind == RECORD_PUSH && !event.count) {
		if (UNLIKELY(!event_try_push(event.channel, event.site, event.name)))
			event_push(event.channel, event.site, event.name);
		return;
	}
	if (UNLIKELY(!annotated_try(&event, read))) {
		/* A copy, so that the fast path can keep the original in registers. */
		struct annotated copy = event;

		annotated_record_generally(&copy, read, 0);
	}
}

/* Takes a ring record apart, and writes it anew. */
#pragma once

#include "format/args.h"
#include "format/ring.h"

struct record {
	const uint8_t *bytes;
	size_t size;
	struct record_head head;
	size_t name_bytes;
	const uint8_t *values;
	const uint8_t *args;
	size_t args_bytes;
	uint64_t site; /* this and the next are for record_write(): parsing has no time to fill them in */
	const void *name;
};

static ALWAYS_INLINE struct record_head record_head_of(const void *bytes)
{
	struct record_head head;

	memcpy(&head, bytes, sizeof(head));
	return head;
}

/* False unless a well-formed record starts at `at` and stays before `end`, which is a word or more away. */
static inline bool record_parse(const uint8_t *at, const uint8_t *end, struct record *record)
{
	size_t room = (size_t)(end - at);
	unsigned kind = at[0] & RECORD_KIND_MASK;

	*record = (struct record){.bytes = at, .size = 8, .head = record_head_of(at)};
	if (!kind || kind >= RECORD_KIND_END || record->head.channel >= CHANNEL_LIMIT)
		return false;
	if (kind < RECORD_PUSH)
		return !(record->head.kind & RECORD_HAS_ARGS);
	if (room < 16)
		return false;
	record->name_bytes = record_name_bytes(at);
	record->size = record_size(record->head.kind, record->name_bytes, 0);
	if (record->name_bytes > NAME_MAX_BYTES || record->size > room)
		return false;
	record->values = at + 16 + round_to_words(record->name_bytes);
	if (record->head.kind & RECORD_HAS_ARGS) {
		record->args = at + record->size;
		record->args_bytes = load_word(record->args - 8);
		record->size += round_to_words(record->args_bytes);
	}
	return record->args_bytes <= ARGS_MAX_BYTES && record->size <= room;
}

/* Writes a labelled record of record_size() bytes, but for its values. Returns their place. */
static inline uint8_t *record_write(uint8_t *out, const struct record *record)
{
	uint8_t *args = out + record_size(record->head.kind, record->name_bytes, 0);

	memcpy(out, &record->head, sizeof(record->head));
	store_word(out + 8, label_word(record->site, record->name_bytes));
	memcpy(out + 16, record->name, record->name_bytes);
	if (record->head.kind & RECORD_HAS_ARGS) {
		store_word(args - 8, record->args_bytes);
		if (record->args_bytes)
			memcpy(args, record->args, record->args_bytes);
	}
	return out + 16 + round_to_words(record->name_bytes);
}

#include "analysis/util/dictionary.h"

#include "analysis/util/memory.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* A value is followed by the size of its key, and the key. */
struct dictionary_slot {
	uint64_t hash;
	void *value;
};

const char *dictionary_key(const struct dictionary *dictionary, const void *value, size_t *key_size)
{
	const char *after = (const char *)value + dictionary->value_size;

	if (key_size)
		memcpy(key_size, after, sizeof(*key_size));
	return after + sizeof(size_t);
}

static struct dictionary_slot *slot_for(const struct dictionary *dictionary, uint64_t hash, const void *key,
					size_t key_size)
{
	for (size_t i = hash;; i++) {
		struct dictionary_slot *slot = &dictionary->slots[i & (dictionary->slot_count - 1)];
		const char *held;
		size_t held_size;

		if (!slot->value)
			return slot;
		if (slot->hash != hash || !key)
			continue;
		held = dictionary_key(dictionary, slot->value, &held_size);
		if (held_size == key_size && !memcmp(held, key, key_size))
			return slot;
	}
}

static void grow(struct dictionary *dictionary)
{
	struct dictionary_slot *old = dictionary->slots;
	size_t old_count = dictionary->slot_count;

	dictionary->slot_count = old_count ? 2 * old_count : 16;
	dictionary->slots = allocate(dictionary->slot_count, sizeof(*old));
	for (size_t i = 0; i < old_count; i++)
		if (old[i].value)
			*slot_for(dictionary, old[i].hash, NULL, 0) = old[i];
	free(old);
}

void *dictionary_find(const struct dictionary *dictionary, const void *key, size_t key_size)
{
	return dictionary->count ? slot_for(dictionary, XXH64(key, key_size, 0), key, key_size)->value : NULL;
}

void *dictionary_get(struct dictionary *dictionary, const void *key, size_t key_size)
{
	uint64_t hash = XXH64(key, key_size, 0);
	struct dictionary_slot *slot;

	if (2 * dictionary->count >= dictionary->slot_count)
		grow(dictionary);
	slot = slot_for(dictionary, hash, key, key_size);
	if (!slot->value) {
		char *value = allocate(1, dictionary->value_size + sizeof(key_size) + key_size + 1);

		memcpy(mempcpy(value + dictionary->value_size, &key_size, sizeof(key_size)), key, key_size);
		*slot = (struct dictionary_slot){hash, value};
		*APPEND(dictionary->values, dictionary->count) = value;
	}
	return slot->value;
}

void dictionary_free(struct dictionary *dictionary)
{
	for (size_t i = 0; i < dictionary->count; i++)
		free(dictionary->values[i]);
	free(dictionary->values);
	free(dictionary->slots);
	*dictionary = (struct dictionary){.value_size = dictionary->value_size};
}

/* A hash table from runs of bytes to values of one size. Values never move. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Set `value_size` and zero the rest. */
struct dictionary {
	size_t value_size;
	size_t count;
	void **values; /* in the order in which they were added */
	struct dictionary_slot *slots;
	size_t slot_count;
};

void *dictionary_find(const struct dictionary *dictionary, const void *key, size_t key_size);
/* A new value is zeroed. */
void *dictionary_get(struct dictionary *dictionary, const void *key, size_t key_size);
/* The dictionary's own copy of a value's key, followed by a zero byte. `key_size` may be NULL. */
const char *dictionary_key(const struct dictionary *dictionary, const void *value, size_t *key_size);
void dictionary_free(struct dictionary *dictionary);

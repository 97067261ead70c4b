#include "preload/api/onnxifi/handle_table.h"

enum {
	KEY_FREE,
	KEY_OWNED,
	KEY_FIRST
};

uint64_t handle_key(const struct library *library, onnxifi_handle handle)
{
	uint64_t key = handle ^ (uint64_t)(library_channel(library) + 1) << 56;

	return key < KEY_FIRST ? ~key : key;
}

static uint32_t bucket_of(const struct handle_table *table, uint64_t key)
{
	uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32;

	return (uint32_t)(hash * table->buckets >> 32);
}

static bool try_own(const struct handle_table *table, int slot, uint64_t expected)
{
	/* Pairs with handle_publish() and handle_free(). */
	return atomic_compare_exchange_strong_explicit(&table->keys[slot], &expected, KEY_OWNED,
						       memory_order_acquire, memory_order_relaxed);
}

int handle_find(const struct handle_table *table, uint64_t key)
{
	uint32_t bucket = bucket_of(table, key);
	/* Relaxed: the program orders the call that makes a handle before those that use it. */
	uint32_t ways = atomic_load_explicit(&table->ways_used[bucket], memory_order_relaxed);

	for (uint32_t way = 0; way < ways; way++) {
		int slot = (int)(way * table->buckets + bucket);

		/* Pairs with handle_publish(). */
		if (atomic_load_explicit(&table->keys[slot], memory_order_acquire) == key)
			return slot;
	}
	return -ENOENT;
}

static void raise_to(_Atomic uint8_t *ways_used, uint8_t ways)
{
	uint8_t seen = atomic_load(ways_used);

	while (seen < ways && !atomic_compare_exchange_weak(ways_used, &seen, ways))
		continue;
}

int handle_reserve(const struct handle_table *table, uint64_t key)
{
	uint32_t bucket = bucket_of(table, key);

	for (uint32_t way = 0; way < HANDLE_WAYS; way++) {
		int slot = (int)(way * table->buckets + bucket);

		if (try_own(table, slot, KEY_FREE)) {
			raise_to(&table->ways_used[bucket], (uint8_t)(way + 1));
			return slot;
		}
	}
	return -ENOSPC;
}

int handle_claim(const struct handle_table *table, uint64_t key)
{
	int slot = handle_find(table, key);

	return slot >= 0 && try_own(table, slot, key) ? slot : -ENOENT;
}

void handle_publish(const struct handle_table *table, int slot, uint64_t key)
{
	/* Pairs with try_own() and handle_find(). */
	atomic_store_explicit(&table->keys[slot], key, memory_order_release);
}

void handle_free(const struct handle_table *table, int slot)
{
	handle_publish(table, slot, KEY_FREE);
}

#include "preload/hook/handle_table.h"

#include "common/buffer.h"
#include "runtime/say.h"

enum {
	KEY_FREE,
	KEY_OWNED,
	KEY_FIRST
};

uint64_t handle_key(const struct library *library, uint64_t handle)
{
	uint64_t key = handle ^ (uint64_t)(library_channel(library) + 1) << 56;

	return key < KEY_FIRST ? ~key : key;
}

static uint32_t bucket_of(const struct handle_table *table, uint64_t key)
{
	uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32;

	return (uint32_t)(hash * table->buckets >> 32);
}

/* A slot is its key, and then its payload. */
static size_t slot_bytes(const struct handle_table *table)
{
	return sizeof(uint64_t) + table->payload_bytes;
}

static void *payload_in(const struct handle_table *table, char *way, uint32_t bucket)
{
	return way + bucket * slot_bytes(table) + sizeof(uint64_t);
}

static _Atomic uint64_t *key_of(void *payload)
{
	return (_Atomic uint64_t *)payload - 1;
}

static bool try_own(void *payload, uint64_t expected)
{
	/* Pairs with handle_publish() and handle_free(). */
	return atomic_compare_exchange_strong_explicit(key_of(payload), &expected, KEY_OWNED,
						       memory_order_acquire, memory_order_relaxed);
}

void *handle_find(const struct handle_table *table, uint64_t key)
{
	uint32_t bucket = bucket_of(table, key);
	char *way;

	/* Pairs with memory_map_once(). */
	for (size_t i = 0;
	     i < HANDLE_WAYS && (way = atomic_load_explicit(&table->ways[i], memory_order_acquire)); i++) {
		void *payload = payload_in(table, way, bucket);

		/* Pairs with handle_publish(). */
		if (atomic_load_explicit(key_of(payload), memory_order_acquire) == key)
			return payload;
	}
	return NULL;
}

void *handle_reserve(const struct handle_table *table, uint64_t key)
{
	uint32_t bucket = bucket_of(table, key);

	for (size_t i = 0; i < HANDLE_WAYS; i++) {
		char *way = memory_map_once(&table->ways[i], table->buckets * slot_bytes(table));

		if (!way) {
			say_fault(
				"no memory to follow a library's handles; events may be dropped, and are counted");
			break;
		}
		if (try_own(payload_in(table, way, bucket), KEY_FREE))
			return payload_in(table, way, bucket);
	}
	return NULL;
}

void *handle_claim(const struct handle_table *table, uint64_t key)
{
	void *payload = handle_find(table, key);

	return payload && try_own(payload, key) ? payload : NULL;
}

void handle_each(const struct handle_table *table, void (*visit)(void *payload, const void *context),
		 const void *context)
{
	char *way;

	for (size_t i = 0; i < HANDLE_WAYS && (way = atomic_load(&table->ways[i])); i++)
		for (uint32_t bucket = 0; bucket < table->buckets; bucket++)
			if (atomic_load(key_of(payload_in(table, way, bucket))) >= KEY_FIRST)
				visit(payload_in(table, way, bucket), context);
}

void handle_publish(void *payload, uint64_t key)
{
	/* Pairs with try_own() and handle_find(). */
	atomic_store_explicit(key_of(payload), key, memory_order_release);
}

void handle_free(void *payload)
{
	handle_publish(payload, KEY_FREE);
}

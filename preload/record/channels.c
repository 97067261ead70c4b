#include "preload/record/channels.h"

#include <sched.h>

enum {
	MADE_LIMIT = CHANNEL_LIMIT - CATEGORY_COUNT,
	READY_YIELDS = 10000
};

static _Atomic uint64_t made_keys[MADE_LIMIT] TOUCHED_AT_LOAD;
static struct {
	atomic_bool filling; /* others wait for `ready`; last in runtime/capture.h's lock order */
	atomic_bool ready;
	struct channel_info info;
} made[MADE_LIMIT];

AT_LOAD size_t claim_slot(_Atomic uint64_t *keys, size_t count, uint64_t key)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t found = atomic_load(&keys[i]);

		if ((!found && atomic_compare_exchange_strong(&keys[i], &found, key)) || found == key)
			return i;
	}
	return count;
}

AT_LOAD uint8_t channel_for(enum category category, const char *identity, const char *shown_name)
{
	size_t slot = claim_slot(made_keys, MADE_LIMIT, hash_text(identity, category));

	if (slot == MADE_LIMIT)
		return (uint8_t)category;
	if (!atomic_exchange(&made[slot].filling, true)) {
		made[slot].info.category = (uint8_t)category;
		memcpy(made[slot].info.name, shown_name,
		       text_fit(shown_name, sizeof(made[slot].info.name) - 1));
		/* Pairs with the load of `ready` below. */
		atomic_store(&made[slot].ready, true);
	}
	for (int i = 0; i < READY_YIELDS; i++) {
		if (atomic_load(&made[slot].ready))
			return (uint8_t)(CATEGORY_COUNT + slot);
		sched_yield();
	}
	return (uint8_t)category;
}

enum category channel_category(uint8_t channel)
{
	return channel < CATEGORY_COUNT ? channel : made[channel - CATEGORY_COUNT].info.category;
}

void channel_publish(struct capture *capture, uint8_t channel)
{
	pthread_mutex_lock(&capture->channels_lock);
	if (!atomic_load_explicit(&capture->channel_in_page[channel], memory_order_relaxed)) {
		capture->pool.page->channels[channel] = channel < CATEGORY_COUNT
								? (struct channel_info){.category = channel}
								: made[channel - CATEGORY_COUNT].info;
		/* Pairs with the load in event.c's record(). */
		atomic_store_explicit(&capture->channel_in_page[channel], true, memory_order_release);
	}
	pthread_mutex_unlock(&capture->channels_lock);
}

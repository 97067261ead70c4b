#include "preload/record/channels.h"

#include "runtime/test_point.h"

enum {
	MADE_LIMIT = CHANNEL_LIMIT - CATEGORY_COUNT
};

static _Atomic uint64_t made_keys[MADE_LIMIT] TOUCHED_AT_LOAD;
static struct {
	atomic_bool ready;
	_Atomic uint8_t category;
	_Atomic char name[sizeof(((struct channel_info *)0)->name)];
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
	/* Nobody waits for the first, who may not exist after a fork: all who come early store the same. */
	if (!atomic_load(&made[slot].ready)) {
		size_t size = text_fit(shown_name, sizeof(made[slot].name) - 1);

		TEST_POINT("channel.claimed");
		atomic_store(&made[slot].category, (uint8_t)category);
		for (size_t i = 0; i < size; i++)
			atomic_store_explicit(&made[slot].name[i], shown_name[i], memory_order_relaxed);
		/* Pairs with the load above: the channel is whole. */
		atomic_store(&made[slot].ready, true);
	}
	return (uint8_t)(CATEGORY_COUNT + slot);
}

enum category channel_category(uint8_t channel)
{
	return channel < CATEGORY_COUNT
		       ? channel
		       : atomic_load_explicit(&made[channel - CATEGORY_COUNT].category, memory_order_relaxed);
}

void channel_publish(struct capture *capture, uint8_t channel)
{
	struct channel_info info = {.category = (uint8_t)channel_category(channel)};

	for (size_t i = 0; channel >= CATEGORY_COUNT && i < sizeof(info.name); i++)
		info.name[i] =
			atomic_load_explicit(&made[channel - CATEGORY_COUNT].name[i], memory_order_relaxed);
	pthread_mutex_lock(&epoch_page.channels_lock);
	TEST_POINT("channel.publishing");
	if (!atomic_load_explicit(&capture->channel_in_page[channel], memory_order_relaxed)) {
		capture->pool.page->channels[channel] = info;
		/* Pairs with the load in event.c's record(). */
		atomic_store_explicit(&capture->channel_in_page[channel], true, memory_order_release);
	}
	pthread_mutex_unlock(&epoch_page.channels_lock);
}

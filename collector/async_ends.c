#include "collector/async_ends.h"

#include "common/buffer.h"

enum {
	WAYS = 8,
	BUCKETS = 4096,
	SLOTS = WAYS * BUCKETS,
	CHANNEL_SPREAD = 61,
};

/* A free slot goes first, then the oldest end that no trigger waits for. */
static bool is_worth_less(const struct async_end *a, const struct async_end *b)
{
	return a->watched != b->watched ? b->watched : a->ns < b->ns;
}

bool async_ends_try_pair(struct async_ends *ends, const struct async_end *end, struct async_end *other)
{
	struct async_end *bucket;
	struct async_end *place;

	if (!ends->slots && !(ends->slots = memory_map(SLOTS * sizeof(*end))))
		return false;
	place = bucket = ends->slots + (end->id + (uint64_t)end->channel * CHANNEL_SPREAD) % BUCKETS * WAYS;
	for (struct async_end *slot = bucket; slot < bucket + WAYS; slot++) {
		if (slot->ns && slot->id == end->id && slot->channel == end->channel &&
		    slot->is_start != end->is_start) {
			*other = *slot;
			*slot = (struct async_end){0};
			return true;
		}
		if (is_worth_less(slot, place))
			place = slot;
	}
	*place = *end;
	return false;
}

bool async_ends_have_start_in(const struct async_ends *ends, uint32_t sequence)
{
	for (size_t i = 0; ends->slots && i < SLOTS; i++)
		if (ends->slots[i].sequence == sequence && ends->slots[i].is_start)
			return true;
	return false;
}

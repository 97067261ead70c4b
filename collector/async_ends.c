#include "collector/async_ends.h"

#include "common/buffer.h"

enum {
	WAYS = 8,
	BUCKETS = 4096,
	SLOTS = WAYS * BUCKETS,
	CHANNEL_SPREAD = 61,
};

/* A free slot goes first, then the oldest half that no trigger waits for. */
static bool is_worth_less(const struct async_half *a, const struct async_half *b)
{
	return a->watched != b->watched ? b->watched : a->ns < b->ns;
}

bool halves_match(struct halves *halves, const struct async_half *half, struct async_half *other)
{
	struct async_half *bucket;
	struct async_half *place;

	if (!halves->slots && !(halves->slots = memory_map(SLOTS * sizeof(*half))))
		return false;
	place = bucket =
		halves->slots + (half->id + (uint64_t)half->channel * CHANNEL_SPREAD) % BUCKETS * WAYS;
	for (struct async_half *slot = bucket; slot < bucket + WAYS; slot++) {
		if (slot->ns && slot->id == half->id && slot->channel == half->channel &&
		    slot->is_start != half->is_start) {
			*other = *slot;
			*slot = (struct async_half){0};
			return true;
		}
		if (is_worth_less(slot, place))
			place = slot;
	}
	*place = *half;
	return false;
}

bool halves_have_start_in(const struct halves *halves, uint32_t sequence)
{
	for (size_t i = 0; halves->slots && i < SLOTS; i++)
		if (halves->slots[i].sequence == sequence && halves->slots[i].is_start)
			return true;
	return false;
}

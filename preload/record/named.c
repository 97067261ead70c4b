#include "preload/record/named.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t hash_of(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

static struct named_range *ranges_of(const struct producer *self)
{
	return (struct named_range *)self->ring.lists[LIST_NAMED].bytes;
}

static size_t count_of(const struct producer *self)
{
	return self->ring.lists[LIST_NAMED].size / sizeof(struct named_range);
}

static void forget(struct producer *self, size_t index)
{
	struct named_range *ranges = ranges_of(self);
	struct named_range ended = ranges[index];

	self->named_by_hash[ended.hash % NAMED_HASH_BINS]--;
	self->ring.lists[LIST_NAMED].size -= sizeof(ended);
	for (size_t i = index, count = count_of(self); i < count; i++) {
		ranges[i] = ranges[i + 1];
		ranges[i].depth -= ranges[i].channel == ended.channel;
	}
}

static void keep_hash(struct producer *self, struct named_range *range, const char *name)
{
	range->hash = hash_of(name);
	range->name_bytes = NAMED_HASHED;
	self->named_by_hash[range->hash % NAMED_HASH_BINS]++;
}

/* The ranges that still have their texts are always the latest. */
static void hash_all(struct producer *self)
{
	struct named_range *ranges = ranges_of(self);

	for (size_t i = count_of(self); i > 0 && ranges[i - 1].name_bytes != NAMED_HASHED; i--)
		keep_hash(self, &ranges[i - 1], (const char *)ranges[i - 1].name);
}

void named_add(uint8_t channel, const char *name)
{
	struct producer *self = thread_try_enter();
	struct named_range *range;
	uint32_t depth;

	if (!self)
		return;
	hash_all(self);
	depth = channel_depth(&self->channels[channel]);
	if (depth && count_of(self) < OPEN_RANGES_MAX &&
	    (range = producer_list_add(self, LIST_NAMED, sizeof(*range)))) {
		range->depth = depth;
		range->channel = channel;
		keep_hash(self, range, name ?: "");
	}
	thread_set_idle(self);
}

/* The index + 1 of the channel's innermost. It forgets any that a signal handler's dropped pop has ended. */
static size_t innermost(struct producer *self, uint8_t channel, uint32_t depth)
{
	for (size_t i = count_of(self); i > 0; i--) {
		const struct named_range *range = &ranges_of(self)[i - 1];

		if (range->channel != channel)
			continue;
		if (range->depth <= depth)
			return i;
		forget(self, i - 1);
	}
	return 0;
}

static int take(struct producer *self, uint8_t channel, const char *name)
{
	uint32_t depth = channel_depth(&self->channels[channel]);
	size_t top = depth ? innermost(self, channel, depth) : 0;
	const struct named_range *ranges = ranges_of(self);
	uint64_t hash;

	if (!depth)
		return NAMED_NOT_OPEN;
	/* The innermost range's name is unknown if it was too deep, or a signal handler's dropped push. */
	if (!top || ranges[top - 1].depth < depth)
		return 0;
	hash = name ? hash_of(name) : ranges[top - 1].hash;
	/* A misspelt pop leaks a range each time, and should not have to search them all. */
	if (!self->named_by_hash[hash % NAMED_HASH_BINS])
		return NAMED_NOT_OPEN;
	for (size_t i = top; i > 0; i--) {
		if (ranges[i - 1].hash == hash && ranges[i - 1].channel == channel) {
			int above = (int)(depth - ranges[i - 1].depth);

			forget(self, i - 1);
			return above > 0 ? above : 0;
		}
	}
	return NAMED_NOT_OPEN;
}

int named_take(uint8_t channel, const char *name)
{
	struct producer *self = thread_try_enter();
	int above;

	if (!self)
		return thread_is_busy() ? 0 : NAMED_NOT_OPEN;
	hash_all(self);
	above = take(self, channel, name);
	thread_set_idle(self);
	return above;
}

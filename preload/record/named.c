#include "preload/record/named.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct named_range {
	uint64_t hash;
	uint32_t depth; /* its channel's, while it is the innermost there */
	uint8_t channel;
};

__attribute__((flatten)) static uint64_t hash_of(const char *name)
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

static ALWAYS_INLINE void forget(struct producer *self, size_t index)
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

void named_add(uint8_t channel, const char *name)
{
	struct producer *self = thread_try_enter();
	struct named_range range = {.hash = hash_of(name ?: ""), .channel = channel};
	struct named_range *place;

	if (!self)
		return;
	range.depth = channel_depth(&self->channels[channel]);
	place = range.depth && count_of(self) < OPEN_RANGES_MAX
			? producer_list_add(self, LIST_NAMED, sizeof(range))
			: NULL;
	if (place) {
		*place = range;
		self->named_by_hash[range.hash % NAMED_HASH_BINS]++;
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

static NOINLINE int take(struct producer *self, uint8_t channel, const char *name)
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

/* Nearly every pop is for the latest range. */
static ALWAYS_INLINE bool try_take_latest(struct producer *self, uint8_t channel, uint64_t hash)
{
	struct buffer *list = &self->ring.lists[LIST_NAMED];
	const struct named_range *latest;

	if (!list->size)
		return false;
	latest = (const struct named_range *)(list->bytes + list->size) - 1;
	if (latest->hash != hash || latest->channel != channel ||
	    latest->depth != channel_depth(&self->channels[channel]))
		return false;
	self->named_by_hash[hash % NAMED_HASH_BINS]--;
	list->size -= sizeof(*latest);
	return true;
}

int named_take(uint8_t channel, const char *name)
{
	struct producer *self = thread_try_enter();
	int above;

	if (!self)
		return thread_is_busy() ? 0 : NAMED_NOT_OPEN;
	above = name && try_take_latest(self, channel, hash_of(name)) ? 0 : take(self, channel, name);
	thread_set_idle(self);
	return above;
}

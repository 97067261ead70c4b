#include "preload/record/unrecorded.h"

static void show_in_block(struct producer *self, uint64_t tick)
{
	if (self->ring.block)
		atomic_store_explicit(&self->ring.block->unrecorded_tick, tick, memory_order_relaxed);
}

void unrecorded_begin(struct producer *self, uint64_t tick)
{
	if (self->unrecorded.active)
		return;
	self->unrecorded.active = true;
	self->unrecorded.tick = tick ? tick : capture_ticks();
	show_in_block(self, self->unrecorded.tick);
	producer_forget_epochs(self);
}

static void follow_push(struct producer *self, const struct entry *entry)
{
	struct channel_state *channel = &self->channels[entry->channel];
	struct unrecorded *stretch = &self->unrecorded;

	if (stretch->range_count < UNRECORDED_RANGES) {
		struct unrecorded_range *range = &stretch->ranges[stretch->range_count++];
		bool fits = entry->name_bytes <= UNRECORDED_NAME_BYTES;

		range->site = entry->site;
		range->depth = channel->tag >> DEPTH_SHIFT;
		range->name_bytes =
			(uint16_t)(fits ? entry->name_bytes : text_fit(entry->name, UNRECORDED_NAME_BYTES));
		range->kind = (uint8_t)(entry->kind | RECORD_CUT | (fits ? 0 : RECORD_TRUNCATED));
		range->channel = entry->channel;
		if (range->name_bytes)
			memcpy(range->name, entry->name, range->name_bytes);
	}
	channel->tag += ONE_DEEPER;
}

static void remove_range(struct unrecorded *stretch, size_t index)
{
	if (--stretch->range_count > index)
		memmove(&stretch->ranges[index], &stretch->ranges[index + 1],
			(stretch->range_count - index) * sizeof(stretch->ranges[0]));
}

/* Forgets the range at `depth` if it began in this stretch, and makes those above it one less deep. */
static bool try_remove_begun(struct unrecorded *stretch, uint8_t channel, uint64_t depth)
{
	for (size_t i = stretch->range_count; i > 0; i--) {
		struct unrecorded_range *range = &stretch->ranges[i - 1];

		if (range->channel != channel)
			continue;
		if (range->depth == depth) {
			remove_range(stretch, i - 1);
			return true;
		}
		range->depth -= range->depth > depth;
	}
	return false;
}

static void follow_pop(struct producer *self, const struct entry *pop)
{
	struct channel_state *channel = &self->channels[pop->channel];
	uint64_t depth = pop_tag(channel, pop) >> DEPTH_SHIFT;
	struct unrecorded *stretch = &self->unrecorded;
	uint32_t *popped_to = &stretch->popped_to[pop->channel];

	if (!pop_has_range(channel, pop))
		return;
	channel_end_range(channel, pop);
	if (try_remove_begun(stretch, pop->channel, depth - 1) || (*popped_to && depth >= *popped_to))
		return;
	if (pop->above && stretch->lone_end_count < UNRECORDED_LONE_ENDS) {
		stretch->lone_ends[stretch->lone_end_count++] =
			(struct lone_end){(uint16_t)(depth - 1), pop->channel};
		*popped_to -= *popped_to != 0;
	} else {
		*popped_to = (uint32_t)depth;
	}
}

void unrecorded_follow(struct producer *self, const struct entry *entry, uint64_t tick)
{
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	unrecorded_begin(self, tick);
	if (kind == RECORD_PUSH)
		follow_push(self, entry);
	else if (kind == RECORD_POP || kind == RECORD_POP_ARGS)
		follow_pop(self, entry);
}

void unrecorded_follow_handlers(struct producer *self)
{
	struct undisturbed saved;

	undisturbed_begin(&saved);
	atomic_store_explicit(&self->handler_ran, false, memory_order_relaxed);
	for (size_t i = 0; i < CHANNEL_LIMIT; i++) {
		struct channel_state *channel = &self->channels[i];
		struct entry pop = {.kind = RECORD_POP, .channel = (uint8_t)i};

		for (int pops = -channel->handler_low; pops > 0; pops--)
			unrecorded_follow(self, &pop, 0);
		channel->tag += (uint64_t)(channel->handler_net - channel->handler_low) << DEPTH_SHIFT;
		channel->handler_net = channel->handler_low = 0;
	}
	undisturbed_end(&saved);
}

static int record_lone_ends(struct producer *self)
{
	for (struct unrecorded *stretch = &self->unrecorded; stretch->lone_end_count;) {
		struct lone_end *end = stretch->lone_ends;
		struct entry unwind = {.kind = RECORD_UNWIND | RECORD_ALONE, .channel = end->channel};

		if (ring_append(&self->ring, &unwind, end->depth, stretch->tick))
			return -ENOBUFS;
		memmove(end, end + 1, --stretch->lone_end_count * sizeof(*end));
	}
	return 0;
}

static int record_ended(struct producer *self)
{
	struct unrecorded *stretch = &self->unrecorded;

	if (record_lone_ends(self))
		return -ENOBUFS;
	for (size_t i = 0; i < CHANNEL_LIMIT; i++) {
		struct entry unwind = {.kind = RECORD_UNWIND, .channel = (uint8_t)i};

		if (stretch->popped_to[i] &&
		    ring_append(&self->ring, &unwind, (uint16_t)(stretch->popped_to[i] - 1), stretch->tick))
			return -ENOBUFS;
		stretch->popped_to[i] = 0;
	}
	return 0;
}

static int record_begun(struct producer *self, uint64_t tick)
{
	for (struct unrecorded *stretch = &self->unrecorded; stretch->range_count; remove_range(stretch, 0)) {
		const struct unrecorded_range *range = &stretch->ranges[0];
		struct entry push = {.kind = range->kind,
				     .channel = range->channel,
				     .site = range->site,
				     .name = range->name,
				     .name_bytes = range->name_bytes};

		if (ring_append(&self->ring, &push, (uint16_t)range->depth, tick))
			return -ENOBUFS;
	}
	return 0;
}

int unrecorded_append(struct producer *self, const struct entry *entry, uint64_t tick)
{
	/* First, since a thread's times only rise. */
	int error = record_ended(self) ?: ring_append(&self->ring, entry, 0, tick);

	if (self->unrecorded.active)
		show_in_block(self, self->unrecorded.tick);
	return error;
}

int unrecorded_end(struct producer *self, uint64_t tick)
{
	if (ring_reserve(&self->ring, BLOCK_BYTES / 8) || record_ended(self) || record_begun(self, tick)) {
		show_in_block(self, self->unrecorded.tick);
		return -ENOBUFS;
	}
	self->unrecorded.active = false;
	show_in_block(self, 0);
	return 0;
}

#include "preload/record/unrecorded.h"

#include "runtime/capture.h"

static void show_gap(struct producer *self, uint64_t tick)
{
	if (self->ring.block)
		atomic_store_explicit(&self->ring.block->unrecorded_tick, tick, memory_order_relaxed);
}

void gap_open(struct producer *self, uint64_t tick)
{
	if (self->gap.open)
		return;
	self->gap.open = true;
	self->gap.tick = tick ? tick : clock_ticks(&capture.clock);
	show_gap(self, self->gap.tick);
	producer_forget_epochs(self);
}

static void follow_push(struct producer *self, const struct entry *entry)
{
	struct channel_state *channel = &self->channels[entry->channel];
	struct gap *gap = &self->gap;

	if (gap->range_count < GAP_RANGES) {
		struct gap_range *range = &gap->ranges[gap->range_count++];
		bool fits = entry->name_bytes <= GAP_NAME_BYTES;

		range->site = entry->site;
		range->depth = channel->tag >> DEPTH_SHIFT;
		range->name_bytes =
			(uint16_t)(fits ? entry->name_bytes : text_fit(entry->name, GAP_NAME_BYTES));
		range->kind = (uint8_t)(entry->kind | RECORD_CUT | (fits ? 0 : RECORD_TRUNCATED));
		range->channel = entry->channel;
		if (range->name_bytes)
			memcpy(range->name, entry->name, range->name_bytes);
	}
	channel->tag += ONE_DEEPER;
}

static void remove_range(struct gap *gap, size_t index)
{
	if (--gap->range_count > index)
		memmove(&gap->ranges[index], &gap->ranges[index + 1],
			(gap->range_count - index) * sizeof(gap->ranges[0]));
}

static void follow_pop(struct producer *self, uint8_t channel)
{
	uint64_t depth = self->channels[channel].tag >> DEPTH_SHIFT;
	struct gap *gap = &self->gap;

	if (!depth)
		return;
	self->channels[channel].tag -= ONE_DEEPER;
	if (self->channels[channel].least_plain_tag > self->channels[channel].tag + ONE_DEEPER)
		self->channels[channel].least_plain_tag = self->channels[channel].tag + ONE_DEEPER;
	for (size_t i = gap->range_count; i > 0; i--) {
		if (gap->ranges[i - 1].channel == channel && gap->ranges[i - 1].depth == depth - 1) {
			remove_range(gap, i - 1);
			return;
		}
	}
	if (!gap->popped_to[channel] || depth < gap->popped_to[channel])
		gap->popped_to[channel] = (uint32_t)depth;
}

void gap_follow(struct producer *self, const struct entry *entry, uint64_t tick)
{
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	gap_open(self, tick);
	if (kind == RECORD_PUSH)
		follow_push(self, entry);
	else if (kind == RECORD_POP || kind == RECORD_POP_ARGS)
		follow_pop(self, entry->channel);
}

void gap_follow_nested(struct producer *self)
{
	struct undisturbed saved;

	undisturbed_begin(&saved);
	atomic_store_explicit(&self->has_nested, false, memory_order_relaxed);
	for (size_t i = 0; i < CHANNEL_LIMIT; i++) {
		struct channel_state *channel = &self->channels[i];

		for (int pops = -channel->nested_low; pops > 0; pops--)
			gap_follow(self, &(struct entry){.kind = RECORD_POP, .channel = (uint8_t)i}, 0);
		channel->tag += (uint64_t)(channel->nested - channel->nested_low) << DEPTH_SHIFT;
		channel->nested = channel->nested_low = 0;
	}
	undisturbed_end(&saved);
}

static bool record_ends(struct producer *self)
{
	struct gap *gap = &self->gap;

	for (size_t i = 0; i < CHANNEL_LIMIT; i++) {
		struct entry unwind = {.kind = RECORD_UNWIND, .channel = (uint8_t)i};

		if (gap->popped_to[i] &&
		    !ring_append(&self->ring, &unwind, (uint16_t)(gap->popped_to[i] - 1), gap->tick))
			return false;
		gap->popped_to[i] = 0;
	}
	return true;
}

static bool record_beginnings(struct producer *self, uint64_t tick)
{
	for (struct gap *gap = &self->gap; gap->range_count; remove_range(gap, 0)) {
		const struct gap_range *range = &gap->ranges[0];
		struct entry push = {.kind = range->kind,
				     .channel = range->channel,
				     .site = range->site,
				     .name = range->name,
				     .name_bytes = range->name_bytes};

		if (!ring_append(&self->ring, &push, (uint16_t)range->depth, tick))
			return false;
	}
	return true;
}

bool gap_close(struct producer *self, uint64_t tick)
{
	if (!ring_reserve(&self->ring, BLOCK_BYTES / 8) || !record_ends(self) ||
	    !record_beginnings(self, tick)) {
		show_gap(self, self->gap.tick);
		return false;
	}
	self->gap.open = false;
	show_gap(self, 0);
	return true;
}

/*
 * A thread's unrecorded stretches: it is paused, or its records are being dropped. The program still pushes
 * and pops, so the thread keeps its depth and the names of ranges that begin. When it records again, it first
 * says which ranges ended and began meanwhile, so that no later pop is paired with the wrong push.
 */
#pragma once

#include "preload/record/producer.h"
#include "preload/record/short_name.h"

/* `tick` is when recording stopped, or 0 for the present. A stretch that has begun stays as it is. */
void unrecorded_begin(struct producer *self, uint64_t tick);
/* Begins a stretch, and follows a push or a pop that is not recorded. */
void unrecorded_follow(struct producer *self, const struct entry *entry, uint64_t tick);
/* Takes in what signal handlers pushed and popped while the thread was inside the tracer. */
void unrecorded_follow_handlers(struct producer *self);
/* Writes a record that is no push or pop, even in the midst of a stretch. */
int unrecorded_append(struct producer *self, const struct entry *entry, uint64_t tick);
/* Records which ranges ended and which began, the latter at `tick`. It fails while there is no room. */
int unrecorded_end(struct producer *self, uint64_t tick);

/* The thread's producer, with the thread marked busy, if it is known to be paused. */
static ALWAYS_INLINE struct producer *unrecorded_enter(uint8_t channel)
{
	struct producer *self = thread_try_enter();

	if (!self)
		return NULL;
	if (self->channels[channel].paused_epoch ==
	    atomic_load_explicit(&epoch_page.epoch, memory_order_relaxed))
		return self;
	thread_set_idle(self);
	return NULL;
}

/* For a range that has been given its name. */
static ALWAYS_INLINE void unrecorded_add(struct producer *self, uint8_t channel, const void *site,
					 size_t size)
{
	struct unrecorded_range *range = &self->unrecorded.ranges[self->unrecorded.range_count++];

	range->site = site;
	range->depth = self->channels[channel].tag >> DEPTH_SHIFT;
	range->name_bytes = (uint16_t)size;
	range->kind = RECORD_PUSH | RECORD_CUT;
	range->channel = channel;
	self->channels[channel].tag += ONE_DEEPER;
}

/* A paused thread's fast paths: unrecorded_follow() for a short name and its pop, reading no clock. */
static ALWAYS_INLINE bool unrecorded_try_push(uint8_t channel, const void *site, const char *name)
{
	struct producer *self = short_name_readable(name) ? unrecorded_enter(channel) : NULL;
	struct unrecorded_range *range;
	bool done;
	size_t size;

	if (!self)
		return false;
	range = &self->unrecorded.ranges[self->unrecorded.range_count];
	done = self->unrecorded.range_count < UNRECORDED_RANGES &&
	       short_name_copy((uint8_t *)range->name, name, &size);
	if (done)
		unrecorded_add(self, channel, site, size);
	thread_set_idle(self);
	return done;
}

static inline bool unrecorded_try_push_sized(uint8_t channel, const void *site, const char *name, size_t size)
{
	struct producer *self = size <= UNRECORDED_NAME_BYTES ? unrecorded_enter(channel) : NULL;
	bool done = self && self->unrecorded.range_count < UNRECORDED_RANGES;

	if (done) {
		memcpy(self->unrecorded.ranges[self->unrecorded.range_count].name, name, size);
		unrecorded_add(self, channel, site, size);
	}
	if (self)
		thread_set_idle(self);
	return done;
}

static ALWAYS_INLINE bool unrecorded_try_pop(uint8_t channel)
{
	struct producer *self = unrecorded_enter(channel);
	size_t count = self ? self->unrecorded.range_count : 0;
	bool done =
		count && self->unrecorded.ranges[count - 1].channel == channel &&
		self->unrecorded.ranges[count - 1].depth + 1 == self->channels[channel].tag >> DEPTH_SHIFT;

	if (done) {
		self->unrecorded.range_count--;
		self->channels[channel].tag -= ONE_DEEPER;
	}
	if (self)
		thread_set_idle(self);
	return done;
}

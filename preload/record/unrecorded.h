/*
 * While a thread is paused or its records are dropped, it keeps track of its ranges here, so that those it
 * records afterwards are paired and nested correctly.
 */
#pragma once

#include "preload/record/producer.h"
#include "preload/record/short_name.h"
#include "runtime/epoch.h"

/* `tick` is when recording stopped, or 0 for the present. An open gap stays as it is. */
void gap_open(struct producer *self, uint64_t tick);
/* Opens the gap, and follows a push or a pop that is not recorded. */
void gap_follow(struct producer *self, const struct entry *entry, uint64_t tick);
/* Takes in what signal handlers pushed and popped while the thread was inside the tracer. */
void gap_follow_nested(struct producer *self);
/* Records which ranges ended and which began meanwhile, the latter at `tick`. False if there is no room yet.
 */
bool gap_close(struct producer *self, uint64_t tick);

/* The thread's producer, with the thread marked busy, if it is known to be paused. */
static ALWAYS_INLINE struct producer *gap_enter(uint8_t channel)
{
	struct producer *self = this_thread.idle;

	if (!self)
		return NULL;
	thread_set_idle(NULL);
	if (self->channels[channel].paused_epoch ==
	    atomic_load_explicit(&epoch_page.epoch, memory_order_relaxed))
		return self;
	thread_set_idle(self);
	return NULL;
}

/* A paused thread's fast paths: what gap_follow() does for a short name and for its pop. They read no clock.
 */
static ALWAYS_INLINE bool gap_try_push(uint8_t channel, const void *site, const char *name)
{
	struct producer *self = short_name_readable(name) ? gap_enter(channel) : NULL;
	struct gap_range *range;
	bool done;
	size_t size;

	if (!self)
		return false;
	range = &self->gap.ranges[self->gap.range_count];
	done = self->gap.range_count < GAP_RANGES && short_name_copy((uint8_t *)range->name, name, &size);
	if (done) {
		range->site = site;
		range->depth = self->channels[channel].tag >> DEPTH_SHIFT;
		range->name_bytes = (uint16_t)size;
		range->kind = RECORD_PUSH | RECORD_CUT;
		range->channel = channel;
		self->gap.range_count++;
		self->channels[channel].tag += ONE_DEEPER;
	}
	thread_set_idle(self);
	return done;
}

static ALWAYS_INLINE bool gap_try_pop(uint8_t channel)
{
	struct producer *self = gap_enter(channel);
	size_t count = self ? self->gap.range_count : 0;
	bool done = count && self->gap.ranges[count - 1].channel == channel &&
		    self->gap.ranges[count - 1].depth + 1 == self->channels[channel].tag >> DEPTH_SHIFT;

	if (done) {
		self->gap.range_count--;
		self->channels[channel].tag -= ONE_DEEPER;
	}
	if (self)
		thread_set_idle(self);
	return done;
}

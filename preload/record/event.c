/* The general path of an event: start-up, a fork, a full ring, a signal handler, the time after exit. */
#include "preload/record/event.h"

#include "preload/record/channels.h"
#include "preload/record/listener.h"
#include "preload/record/pause.h"
#include "preload/record/tasks.h"
#include "preload/record/thread_counters.h"
#include "preload/record/unrecorded.h"
#include "runtime/collection.h"

enum {
	LONG_NAME_BYTES = 8 * SHORT_NAME_BYTES
};

_Atomic(const struct listener *) listener;

static bool channel_is_recorded(uint8_t channel)
{
	return capture_records(channel_category(channel));
}

static bool is_thread_name(const struct entry *entry)
{
	return (entry->kind & RECORD_KIND_MASK) == RECORD_THREAD_NAME;
}

static void count_dropped(const struct entry *entry)
{
	capture_count_dropped(!is_thread_name(entry));
}

/* A signal handler has interrupted the ring's one writer, so only the change of depth can be kept. */
static void follow_in_handler(const struct entry *entry)
{
	struct producer *self = thread_own_producer();
	bool started = atomic_load(&epoch_page.state) > CAPTURE_STARTING;
	struct channel_state *channel;

	if (started && !channel_is_recorded(entry->channel))
		return;
	count_dropped(entry);
	if (!self || !started || tag_after(entry, 0) == 0)
		return;
	channel = &self->channels[entry->channel];
	channel->handler_net = (int16_t)(channel->handler_net + (entry_is_pop(entry) ? -1 : 1));
	if (channel->handler_net < channel->handler_low)
		channel->handler_low = channel->handler_net;
	channel->epoch = channel->paused_epoch = EPOCH_NONE;
	atomic_store_explicit(&self->handler_ran, true, memory_order_relaxed);
}

static int append_surplus(struct producer *self, const struct entry *pop)
{
	struct entry entry = {.kind = RECORD_LABELLED_SURPLUS,
			      .channel = pop->channel,
			      .site = pop->site,
			      .name = pop->name,
			      .name_bytes = pop->name_bytes};

	return ring_append(&self->ring, &entry, (uint16_t)channel_depth(&self->channels[pop->channel]), 0);
}

static int append(struct producer *self, const struct entry *original)
{
	struct channel_state *channel = &self->channels[original->channel];
	struct entry entry = *original;
	int error;

	if (entry.kind == RECORD_SURPLUS_POP || (entry_is_pop(&entry) && !pop_has_range(channel, &entry)))
		return append_surplus(self, &entry);
	if (entry_is_pop(&entry) && pop_tag(channel, &entry) < channel->least_plain_tag)
		entry.kind |= RECORD_CUT;
	for (size_t size = entry_args_size(&entry); size > ARGS_MAX_BYTES; entry.kind |= RECORD_TRUNCATED)
		size -= arg_size(&entry.args[--entry.arg_count]);
	if (entry.above)
		entry.kind = (entry.kind & ~RECORD_KIND_MASK) | RECORD_ALONE |
			     (entry.arg_count ? RECORD_POP_ARGS : RECORD_POP);
	error = ring_append(&self->ring, &entry, entry_depth(&entry, pop_tag(channel, &entry)), 0);
	if (error)
		return error;
	if (entry_is_pop(&entry))
		channel_end_range(channel, &entry);
	else
		channel->tag = tag_after(&entry, channel->tag);
	return 0;
}

/* `opened` is the channel's epoch or its paused_epoch. */
static void open_fast_path(struct producer *self, uint8_t channel, uint32_t *opened, uint32_t epoch)
{
	if (pause_watches_events(self->capture) || listener_to(channel))
		return;
	*opened = epoch;
	/* Pairs with follow_in_handler(), which may have run since we last looked. */
	atomic_signal_fence(memory_order_seq_cst);
	if (atomic_load_explicit(&self->handler_ran, memory_order_relaxed))
		*opened = EPOCH_NONE;
}

static void write_or_drop(struct producer *self, const struct entry *entry, uint32_t epoch)
{
	uint32_t tick_high = self->ring.tick_high;

	if ((self->unrecorded.active && !self->view.paused && unrecorded_end(self, 0)) ||
	    append(self, entry)) {
		count_dropped(entry);
		unrecorded_follow(self, entry, 0);
		return;
	}
	if (is_thread_name(entry))
		atomic_store(&self->ring.named_by_program, true);
	if (atomic_load(&epoch_page.state) == CAPTURE_CLOSED) {
		collection_drain_here(self->ring.set->collector, DRAIN_ROUTINE);
		return;
	}
	if (capture_facts.ticks_from_counter && !self->counters && !self->running_task && !self->view.paused)
		open_fast_path(self, entry->channel, &self->channels[entry->channel].epoch, epoch);
	/* With no collector to keep time, the upper half of the ticks is our timer. */
	if (tick_high != self->ring.tick_high && !collection_has_thread(self->ring.set->collector))
		collection_drain_here(self->ring.set->collector, DRAIN_TIMED);
}

/* pause_after() knows the window's last range by the tag that its pop leaves. */
static void follow_last_range(struct producer *self, const struct entry *pop)
{
	uint64_t left = self->channels[pop->channel].tag;
	uint64_t ended = left - pop->above * ONE_DEEPER;

	if (self->last_range_tag == ended)
		self->last_range_tag = left;
	else if (self->last_range_tag > ended && !((self->last_range_tag - ended) % ONE_DEEPER))
		self->last_range_tag -= ONE_DEEPER;
}

static void record(struct producer *self, const struct entry *entry)
{
	uint32_t epoch;

	/* Its range began before libtrace.capture() did, and is no part of that block. */
	if (LOADED_LATE && entry_is_pop(entry) && !pop_has_range(&self->channels[entry->channel], entry))
		return;
	/* Pairs with channel_publish(). */
	if (!atomic_load_explicit(&self->capture->channel_in_page[entry->channel], memory_order_acquire)) {
		channel_publish(self->capture, entry->channel);
		/* The events before this channel's first may not have been able to. */
		if (!thread_context.may_be_in_malloc)
			collection_start_thread(self->ring.set->collector);
	}
	if (atomic_load_explicit(&self->handler_ran, memory_order_relaxed))
		unrecorded_follow_handlers(self);
	if (pause_before(self, entry, &epoch)) {
		pause_skip(self, entry);
		/* Otherwise it is for us to look out for `tracectl resume`. */
		if (collection_has_thread(self->ring.set->collector))
			open_fast_path(self, entry->channel, &self->channels[entry->channel].paused_epoch,
				       epoch);
	} else {
		write_or_drop(self, entry, epoch);
	}
	if (entry->above)
		follow_last_range(self, entry);
	pause_after(self, entry);
}

static void record_measured(struct producer *self, const struct entry *original)
{
	struct entry entry = *original;

	if (entry_is_pop(&entry))
		thread_counters_end(self, &entry);
	record(self, &entry);
	/* A paused thread's fast paths end ranges unseen, and a later range would get their readings. */
	if (self->view.paused)
		self->counters->open_count = 0;
	else if ((entry.kind & RECORD_KIND_MASK) == RECORD_PUSH)
		thread_counters_begin(self, entry.channel);
}

static NOINLINE void record_in_task(struct producer *self, const struct entry *original)
{
	struct arg args[original->arg_count + 1];
	struct entry entry = *original;

	if (task_try_name(self, original, args)) {
		for (size_t i = 0; i < original->arg_count; i++)
			args[i + 1] = original->args[i];
		entry.args = args;
		entry.arg_count++;
	}
	(self->counters ? record_measured : record)(self, &entry);
}

/* Kept apart, so that an event of a category that is off needs next to no stack frame. */
static NOINLINE void start_and_record(const struct entry *entry, bool known_recorded)
{
	struct capture *capture;

	thread_set_busy(true);
	KEEP_ERRNO();
	thread_context.may_be_in_malloc = CATEGORIES_WITHOUT_THREAD >> channel_category(entry->channel) & 1;
	capture = capture_get();
	if (!capture) {
		count_dropped(entry);
	} else if (known_recorded || channel_is_recorded(entry->channel)) {
		struct producer *self = producer_get(capture);

		if (self && (self->running_task || this_thread.adopter))
			record_in_task(self, entry);
		else if (self && self->counters)
			record_measured(self, entry);
		else if (self)
			record(self, entry);
		else
			count_dropped(entry);
	}
	thread_set_busy(false);
}

void event_record_generally(const struct entry *entry)
{
	bool on = atomic_load(&epoch_page.state) == CAPTURE_ON;
	const struct listener *other = listener_to(entry->channel);

	if (UNLIKELY(other))
		other->record(entry);
	if (on ? !channel_is_recorded(entry->channel) : LOADED_LATE) {
		/* Or the next capture's first push would get it. */
		if (LOADED_LATE)
			this_thread.adopter = 0;
		return;
	}
	if (thread_is_busy())
		follow_in_handler(entry);
	else
		start_and_record(entry, on);
}

void event_record(const struct entry *entry)
{
	/* Its start may have been made in a pause, and be waiting to be recorded. */
	if (((entry->kind & RECORD_KIND_MASK) == RECORD_STOP && paused_starts_wait()) || !event_try(entry))
		event_record_generally(entry);
}

static NOINLINE void push_any_name(uint8_t channel, const void *site, const char *name)
{
	struct entry entry = entry_named(RECORD_PUSH, channel, site, name);

	event_record_inline(&entry);
}

void event_push(uint8_t channel, const void *site, const char *name)
{
	if (!unrecorded_try_push(channel, site, name) &&
	    !event_try_push_within(channel, site, name, LONG_NAME_BYTES))
		push_any_name(channel, site, name);
}

void event_pop_at(uint8_t channel, const void *site)
{
	if (!unrecorded_try_pop(channel))
		event_record(&(struct entry){.kind = RECORD_POP, .channel = channel, .site = site});
}

void event_record_surplus(uint8_t channel, const void *site, const char *name)
{
	event_record_generally(&(struct entry){.kind = RECORD_SURPLUS_POP,
					       .channel = channel,
					       .site = site,
					       .name = name,
					       .name_bytes = name ? text_fit(name, NAME_MAX_BYTES) : 0});
}

void event_mark(uint8_t channel, const void *site, const char *name)
{
	struct entry entry = entry_named(RECORD_MARK, channel, site, name);

	event_record_inline(&entry);
}

void event_name_thread(uint8_t channel, const char *name)
{
	struct entry entry = entry_named(RECORD_THREAD_NAME, channel, NULL, name);

	entry.name_bytes = name ? text_fit(name, THREAD_NAME_BYTES - 1) : 0;
	event_record_generally(&entry);
}

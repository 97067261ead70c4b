#include "preload/record/pause.h"

#include "format/control.h"
#include "preload/record/channels.h"
#include "preload/record/event.h"
#include "preload/record/unrecorded.h"
#include "runtime/collection.h"

static bool is_waiting_for(const struct pending_boundary *state, enum boundary_kind kind)
{
	return atomic_load_explicit(&state->pending, memory_order_relaxed) && state->boundary->kind == kind;
}

static ALWAYS_INLINE bool waits_for(const struct window *window, enum boundary_kind kind)
{
	return is_waiting_for(&window->start, kind) || is_waiting_for(&window->stop, kind);
}

static ALWAYS_INLINE bool keeps_time_itself(const struct capture *capture)
{
	return waits_for(&capture->window, BOUNDARY_TIME) &&
	       !collection_has_thread(capture->ring_set.collector);
}

bool pause_watches_events(const struct capture *capture)
{
	return waits_for(&capture->window, BOUNDARY_NAME) || keeps_time_itself(capture);
}

/* PyTorch can repeat each of its ranges as an annotation. So they count only until an annotation has the
 * name. */
static bool counts_in(struct pending_boundary *state, uint8_t channel)
{
	if (channel_category(channel) == CATEGORY_TORCH) {
		atomic_store(&state->seen_in_torch, true);
		return !atomic_load(&state->seen_elsewhere);
	}
	if (channel_category(channel) <= CATEGORY_USER && !atomic_exchange(&state->seen_elsewhere, true) &&
	    atomic_load(&state->seen_in_torch))
		atomic_store(&state->seen, 0);
	return true;
}

/* Counts the range if it has the boundary's name. True if it is the one that the boundary waits for. */
static ALWAYS_INLINE bool is_nth(struct window *window, struct pending_boundary *state,
				 const struct entry *entry, size_t size)
{
	enum name_match match;

	if (!is_waiting_for(state, BOUNDARY_NAME))
		return false;
	match = name_pattern_match(&state->name, entry->name, size);
	if (match == NAME_PROVES_EXACT)
		atomic_store(&state->seen, 0);
	if (match)
		return counts_in(state, entry->channel) &&
		       atomic_fetch_add(&state->seen, 1) + 1 == state->boundary->value;
	if (!atomic_load_explicit(&state->seen, memory_order_relaxed))
		seen_names_add(&window->seen_names, entry->name, size);
	return false;
}

static void count_towards_boundaries(struct producer *self, const struct entry *entry)
{
	struct window *window = &self->capture->window;
	unsigned kind = entry->kind & RECORD_KIND_MASK;
	size_t size;

	if ((kind != RECORD_PUSH && kind != RECORD_START) || entry->kind & RECORD_FORWARDED ||
	    !entry->name_bytes || !waits_for(window, BOUNDARY_NAME))
		return;
	size = name_without_suffixes(entry->name, entry->name_bytes);
	if (is_nth(window, &window->start, entry, size))
		window_reach_start(window);
	if (!is_nth(window, &window->stop, entry, size))
		return;
	if (kind == RECORD_PUSH) {
		self->last_range_tag = self->channels[entry->channel].tag;
	} else {
		atomic_store(&window->last_async_id, entry->values[0]);
		atomic_store(&window->last_async_channel, entry->channel + 1U);
	}
}

void pause_after(struct producer *self, const struct entry *entry)
{
	struct window *window = &self->capture->window;

	if ((entry->kind & RECORD_KIND_MASK) == RECORD_STOP
		    ? entry->channel + 1U == atomic_load(&window->last_async_channel) &&
			      entry->values[0] == atomic_load(&window->last_async_id)
		    : entry_is_pop(entry) && self->channels[entry->channel].tag == self->last_range_tag)
		window_reach_stop(window);
}

/* All that is open now has crossed a boundary, so its pop must say that it is cut. */
static void cut_open_ranges(struct producer *self)
{
	for (size_t i = 0; i < CHANNEL_LIMIT; i++)
		self->channels[i].least_plain_tag = self->channels[i].tag + ONE_DEEPER;
}

/* A thread may have made no call during a whole window, or during a whole pause. */
static void catch_up(struct producer *self, uint32_t epoch)
{
	struct window_view was = self->view;
	struct window_view now;
	bool resumed;

	if (!self->view_epoch)
		window_thread_begins(&self->capture->window, self->ring.state.tid);
	now = window_view_of(&self->capture->window, self->ring.state.tid);
	resumed = was.paused ? now.resumed_tick != was.resumed_tick && now.resumed_tick > was.paused_tick
			     : now.unpaused_tick > was.unpaused_tick && now.unpaused_tick > now.paused_tick;
	self->view = now;
	self->view_epoch = epoch;
	if (resumed || (was.paused && !now.paused)) {
		if (self->unrecorded.active)
			unrecorded_end(self, now.resumed_tick);
		cut_open_ranges(self);
	}
	if (now.resumed_tick != was.resumed_tick)
		paused_starts_record(self, now.resumed_tick);
	if (now.paused)
		unrecorded_begin(self, now.paused_tick);
}

/* A span is recorded after the async range that it is part of has ended, which may have ended the window. */
static bool belongs_to_last_range(const struct window *window, const struct entry *entry)
{
	uint32_t channel = atomic_load(&window->last_async_channel);

	return (entry->kind & RECORD_KIND_MASK) == RECORD_SPAN && channel &&
	       channel_category((uint8_t)(channel - 1)) == entry->owner_category &&
	       entry->args[0].bits == atomic_load(&window->last_async_id);
}

static bool is_late_span(const struct entry *entry)
{
	return (entry->kind & RECORD_KIND_MASK) == RECORD_SPAN &&
	       CATEGORY_BIT(channel_category(entry->channel)) & CATEGORIES_OF_LATE_SPANS;
}

/* Without a collector thread, nobody else would. */
static void answer_requests(struct capture *capture)
{
	const _Atomic uint32_t *control = capture->pool.page->control;

	if (UNLIKELY(atomic_load(&control[CONTROL_TICKET]) != atomic_load(&control[CONTROL_ANSWERED])) &&
	    !collection_has_thread(capture->ring_set.collector))
		collection_answer(capture->ring_set.collector);
}

bool pause_before(struct producer *self, const struct entry *entry, uint32_t *epoch)
{
	struct window *window = &self->capture->window;

	answer_requests(self->capture);
	count_towards_boundaries(self, entry);
	if (keeps_time_itself(self->capture))
		window_check_time(window, monotonic_ns());
	/* Pairs with epoch_renew(). It is read first, so that a later change closes the fast path again. */
	*epoch = atomic_load(&epoch_page.epoch);
	if (*epoch != self->view_epoch)
		catch_up(self, *epoch);
	if ((entry->kind & RECORD_KIND_MASK) == RECORD_STOP && !self->view.paused)
		paused_starts_settle(self, entry);
	return self->view.paused && (entry->kind & RECORD_KIND_MASK) != RECORD_THREAD_NAME &&
	       !belongs_to_last_range(window, entry) && !is_late_span(entry);
}

/*
 * A range whose start was recorded would otherwise look as if it never ended. It is cut where all recording
 * stopped: this thread's own pause may be earlier than another thread's start.
 */
static void record_cut_stop(struct producer *self, const struct entry *stop)
{
	struct entry cut = {
		.kind = RECORD_STOP | RECORD_CUT, .channel = stop->channel, .values = {stop->values[0]}};

	if (unrecorded_append(self, &cut, atomic_load(&self->capture->window.page->paused_tick)))
		capture_count_dropped(1);
}

void pause_skip(struct producer *self, const struct entry *entry)
{
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	if (kind == RECORD_START)
		paused_starts_add(self, entry);
	else if (kind == RECORD_STOP && paused_starts_settle(self, entry))
		record_cut_stop(self, entry);
	unrecorded_follow(self, entry, self->view.paused_tick);
}

static void request(struct capture *capture, uint64_t tid, bool paused)
{
	struct producer *self = producer_get(capture);

	/* Before as well, so that the request does not go to the choice of a dead thread with our tid. */
	if (self && !self->view_epoch)
		catch_up(self, atomic_load(&epoch_page.epoch));
	window_request(&capture->window, tid, paused);
	if (!self)
		return;
	catch_up(self, atomic_load(&epoch_page.epoch));
	/* The other thread may make no call before it is paused again. */
	if (!paused && tid && (uint32_t)tid != self->ring.state.tid)
		paused_starts_record(self, window_view_of(&capture->window, (uint32_t)tid).resumed_tick);
}

void pause_request(uint64_t tid, bool paused)
{
	KEEP_ERRNO();
	struct capture *capture;

	if (thread_is_busy())
		return;
	thread_set_busy(true);
	capture = capture_get();
	if (capture)
		request(capture, tid, paused);
	thread_set_busy(false);
}

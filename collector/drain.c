/*
 * A drain: one round of the rings, under the drain lock. It first fixes where each ring ends, so that a fast
 * writer cannot keep it going. It then encodes up to there, writes a chunk whenever one is big enough,
 * and only after the write gives the blocks back, so a kill at any instant leaves each record somewhere.
 */
#include "collector/collector.h"
#include "runtime/say.h"
#include "runtime/test_point.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	CHUNK_TARGET_BYTES = 256 << 10,
	/* An idle thread gets an empty section this often, which bounds how far back a reader must replay. */
	CHUNKS_BETWEEN_SECTIONS = 64,
	/* A circle loses a whole chunk at a time. */
	LEAST_CHUNKS_IN_CIRCLE = 16,
};

void drain_publish_clock(struct collector *collector)
{
	uint32_t spare = !atomic_load_explicit(&collector->page->current_line, memory_order_relaxed);

	collector->clock.newer = clock_read_triple(collector->facts->ticks_from_counter);
	if (collector->clock.newer.monotonic_ns - collector->next_older.monotonic_ns >= NS_PER_SECOND) {
		collector->clock.older = collector->next_older;
		collector->next_older = collector->clock.newer;
	}
	encoder_set_clock(&collector->encoder, &collector->clock);
	collector->page->lines[spare] = collector->clock;
	/* Pairs with the reader's is_own_page(), after a kill: the current line is whole. */
	atomic_store_explicit(&collector->page->current_line, spare, memory_order_release);
}

static void adopt_arrivals(struct collector *collector)
{
	/* Pairs with ring_attach(). */
	struct ring *ring = atomic_exchange(&collector->ring_set->arrivals, NULL);

	while (ring) {
		struct ring *next = ring->next;

		ring->next = collector->rings;
		collector->rings = ring;
		ring = next;
	}
}

/* Only the kernel's word will do: a thread can record in exit handlers that run after ours. */
static bool thread_is_gone(struct ring *ring, pid_t pid, enum drain_kind kind)
{
	if (ring->holds_counters)
		return false;
	/* Pairs with ring_announce_exit(). */
	return (atomic_load_explicit(&ring->exiting, memory_order_acquire) || kind == DRAIN_TIMED) &&
	       syscall(SYS_tgkill, pid, ring->state.tid, 0) && errno == ESRCH;
}

static void find_end(struct ring *ring, const struct process_page *page)
{
	struct block *block = ring->reading;
	uint32_t used;

	if (!block) {
		/* Pairs with link_block(). */
		block = ring->oldest = ring->reading =
			atomic_load_explicit(&ring->first, memory_order_acquire);
		if (!block)
			return;
		ring->state.position = (struct ring_position){1, BLOCK_HEAD_BYTES, 0};
	}
	/* Pairs with block_publish() and link_block(). */
	while ((used = atomic_load_explicit(&block->used, memory_order_acquire)) & BLOCK_SEALED)
		block = atomic_load_explicit(&block->next, memory_order_relaxed);
	ring->end_block = block;
	ring->end_offset = used;
	/* A thread that makes no call does not know that it is paused. */
	ring->end_unrecorded_tick = atomic_load_explicit(&block->unrecorded_tick, memory_order_relaxed)
					    ?: atomic_load(&page->paused_tick);
}

static void return_blocks(struct ring *ring)
{
	struct ring_position position = ring->state.position;
	uint32_t count = 0;

	atomic_store_explicit(&ring->reading->consumed, (uint64_t)position.tick_high << 32 | position.offset,
			      memory_order_relaxed);
	for (; ring->oldest != ring->reading; count++) {
		struct block *next = atomic_load_explicit(&ring->oldest->next, memory_order_relaxed);

		pool_give(ring->set->pool, ring->oldest);
		ring->oldest = next;
	}
	/* Pairs with wait_for_room(). */
	if (count && (atomic_fetch_add(&ring->blocks_returned, count), atomic_load(&ring->waiting)))
		futex_wake_all(&ring->blocks_returned);
}

static uint32_t oldest_last_section(const struct collector *collector)
{
	uint32_t oldest = collector->encoder.head.sequence;

	for (const struct ring *ring = collector->rings; ring; ring = ring->next)
		if (ring->last_chunk && ring->last_chunk < oldest)
			oldest = ring->last_chunk;
	return oldest;
}

static size_t chunk_target(const struct collector *collector)
{
	uint64_t bytes = collector->flight.capacity / LEAST_CHUNKS_IN_CIRCLE;

	return bytes && bytes < CHUNK_TARGET_BYTES ? bytes : CHUNK_TARGET_BYTES;
}

/* Restated ranges let a chunk grow past its target, but a reader takes only so many labels. */
static bool labels_near_limit(const struct encoder *encoder)
{
	return encoder->label_count >= LABELS_MAX / 2;
}

static void begin_section(struct encoder *encoder, struct ring *ring)
{
	ring->last_chunk = encoder->head.sequence + 1;
	encoder_begin_section(encoder, &ring->state);
}

/* A thread's name and open ranges must outlive the chunk that last stated them, even in a long drain. */
static void restate_fading_threads(struct encoder *encoder, const struct flight *flight, struct ring *rings)
{
	for (struct ring *ring = rings; ring; ring = ring->next) {
		if (encoder_size(encoder) >= CHUNK_MAX_BYTES / 4 || labels_near_limit(encoder))
			break;
		if (!ring->last_chunk || ring->gone || !flight_is_fading(flight, ring->last_chunk))
			continue;
		begin_section(encoder, ring);
		encoder_end_section(encoder, &ring->state, false);
	}
}

static void write_chunk(struct collector *collector)
{
	struct encoder *encoder = &collector->encoder;
	uint32_t sequence = encoder->head.sequence + 1;
	uint32_t records = encoder->head.records;
	int error;

	if (collector->flight.capacity)
		restate_fading_threads(encoder, &collector->flight, collector->rings);
	encoder->head.sequence = sequence;
	trace_file_count_dropped(&collector->file,
				 encoder->dropped + atomic_exchange(&epoch_page.dropped_early, 0));
	if (encoder->dropped)
		say_fault("ranges nest more than %d deep; the deeper ones are dropped and counted",
			  OPEN_RANGES_MAX);
	encoder->dropped = 0;
	encoder->head.capture_id = collector->facts->id;
	encoder->head.pid = (uint32_t)collector->facts->pid;
	encoder->head.dropped = atomic_load(&collector->page->dropped);
	encoder->head.replay_from = oldest_last_section(collector);
	collector->file.packed.size = 0;
	error = encoder_finish_chunk(encoder, &collector->file.packed);
	if (error)
		say_fault("out of memory; events are being dropped and counted");
	else
		error = flight_add(&collector->flight, &collector->file.packed);
	TEST_POINT("drain.written");
	/* No system call before the blocks return: a kill there counts records that can still be read. */
	if (error)
		trace_file_count_dropped(&collector->file, records);
	for (struct ring *ring = collector->rings; ring; ring = ring->next)
		if (ring->last_chunk == sequence)
			return_blocks(ring);
	if (error)
		trace_file_update_head(&collector->file);
	atomic_fetch_add(&collector->ring_set->draining.progress, 1);
}

static void encode_ring(struct collector *collector, struct ring *ring)
{
	struct encoder *encoder = &collector->encoder;
	size_t restated;

	begin_section(encoder, ring);
	ring->state.unrecorded_tick = 0;
	restated = ring->state.open_ranges.size;
	while (ring->reading != ring->end_block) {
		struct block *block = ring->reading;

		encoder_add_records(encoder, &ring->state, block,
				    atomic_load_explicit(&block->used, memory_order_relaxed) & ~BLOCK_SEALED);
		ring->reading = atomic_load_explicit(&block->next, memory_order_relaxed);
		ring->state.position.sequence++;
		ring->state.position.offset = BLOCK_HEAD_BYTES;
		if (encoder_size(encoder) >= chunk_target(collector) + restated ||
		    labels_near_limit(encoder)) {
			encoder_end_section(encoder, &ring->state, false);
			write_chunk(collector);
			begin_section(encoder, ring);
		}
	}
	encoder_add_records(encoder, &ring->state, ring->reading, ring->end_offset);
	ring->state.unrecorded_tick = ring->end_unrecorded_tick;
	encoder_end_section(encoder, &ring->state, ring->gone);
	if (encoder_size(encoder) >= chunk_target(collector))
		write_chunk(collector);
}

static bool has_news(const struct ring *ring)
{
	return ring->gone || ring->reading != ring->end_block ||
	       ring->state.position.offset != ring->end_offset ||
	       ring->state.unrecorded_tick != ring->end_unrecorded_tick;
}

static bool is_stale(const struct encoder *encoder, const struct ring *ring)
{
	return encoder->head.sequence + 1 - ring->last_chunk >= CHUNKS_BETWEEN_SECTIONS;
}

/* The program may have renamed a thread since its first event. */
static void refresh_name(struct collector *collector, struct ring *ring)
{
	char path[64];
	char name[THREAD_NAME_BYTES];
	size_t size;

	if (ring->gone || ring->holds_counters || atomic_load(&ring->named_by_program))
		return;
	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", ring->state.tid);
	size = read_small_file(path, name, sizeof(name));
	if (!size)
		return;
	name[size - 1] = '\0';
	if (!strcmp(name, ring->state.name))
		return;
	memcpy(ring->state.name, name, size);
	encode_ring(collector, ring);
}

static void recycle_gone(struct collector *collector)
{
	for (struct ring **link = &collector->rings; *link;) {
		struct ring *ring = *link;

		if (!ring->gone) {
			link = &ring->next;
			continue;
		}
		*link = ring->next;
		if (ring->reading)
			pool_give(ring->set->pool, ring->reading);
		if (atomic_load(&ring->exiting))
			atomic_fetch_sub(&ring->set->threads_exiting, 1);
		ring_free(ring);
	}
}

static uint32_t unread_bytes(const struct ring *ring)
{
	uint32_t blocks = atomic_load_explicit(&ring->end_block->sequence, memory_order_relaxed) -
			  ring->state.position.sequence;

	return blocks * BLOCK_BYTES + ring->end_offset - ring->state.position.offset;
}

static void drain_rings(struct collector *collector, enum drain_kind kind)
{
	uint32_t fullest = 0;

	adopt_arrivals(collector);
	for (struct ring *ring = collector->rings; ring; ring = ring->next) {
		ring->gone = thread_is_gone(ring, collector->facts->pid, kind);
		find_end(ring, collector->page);
		if (ring->reading && unread_bytes(ring) > fullest)
			fullest = unread_bytes(ring);
	}
	atomic_store(&collector->fullest_bytes, fullest);
	drain_publish_clock(collector);
	for (struct ring *ring = collector->rings; ring; ring = ring->next) {
		if (!ring->reading)
			continue;
		if (has_news(ring) ||
		    (encoder_size(&collector->encoder) && is_stale(&collector->encoder, ring)))
			encode_ring(collector, ring);
		if (kind == DRAIN_FINAL || kind == DRAIN_SNAPSHOT)
			refresh_name(collector, ring);
	}
	trigger_judge_async(&collector->trigger);
	if (encoder_size(&collector->encoder) || collector->encoder.failed)
		write_chunk(collector);
	recycle_gone(collector);
}

static void note_exit_status(struct collector *collector)
{
	int status = atomic_load(&collector->exit_status);

	if (status && !TRACE_FILE_NOTE(&collector->file, "exit", arg_signed("status", status)))
		trace_file_write_notes(&collector->file);
}

static void finish_file(struct collector *collector)
{
	flight_end(&collector->flight);
	trigger_end(&collector->trigger);
	note_exit_status(collector);
	trace_file_count_dropped(&collector->file, atomic_exchange(&epoch_page.dropped_early, 0));
	notes_warn_of_unreached(&collector->file, collector->window);
	collector->file.flags |= FILE_CLEAN_EXIT;
	/* If the head cannot be written, the page is the only place that has the count of dropped records. */
	if (!trace_file_update_head(&collector->file) || access(collector->file.held.path, F_OK))
		pool_remove_file(collector->ring_set->pool);
	TEST_POINT("exit.finished");
	atomic_store(&collector->closed, 1);
	futex_wake_all(&collector->closed);
}

static void drain(struct collector *collector, enum drain_kind kind)
{
	if (kind == DRAIN_FINAL) {
		atomic_store(&epoch_page.state, CAPTURE_CLOSED);
		epoch_renew();
		TEST_POINT("exit.closed");
		process_counters_read(&collector->counters);
	}
	drain_rings(collector, kind);
	notes_update_pauses(&collector->file, collector->window);
	if (kind != DRAIN_ROUTINE) {
		modules_note_new(&collector->modules, &collector->file);
		notes_update_rank(&collector->file, kind == DRAIN_FINAL);
	}
	if (kind == DRAIN_SNAPSHOT)
		flight_save_on_request(&collector->flight);
	if (kind == DRAIN_FINAL)
		finish_file(collector);
}

int collection_drain_here(struct collector *collector, enum drain_kind kind)
{
	struct work_lock *draining = &collector->ring_set->draining;
	struct undisturbed saved;

	while (!work_try_lock(draining, &saved)) {
		if (work_is_inherited(draining))
			return 0;
		if (!work_await_holder(draining))
			return -ETIMEDOUT;
	}
	/* The exit does not wait for a collector thread that gets no processor, so both may come. */
	drain(collector, kind == DRAIN_FINAL && atomic_load(&collector->closed) ? DRAIN_ROUTINE : kind);
	work_unlock(draining, &saved);
	return 0;
}

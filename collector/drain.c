#include "collector/drain.h"

#include "runtime/capture.h"
#include "runtime/ring.h"
#include "runtime/say.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	CHUNK_TARGET_BYTES = 256 << 10,
	/* An idle thread gets an empty section this often, which bounds how far back a reader must replay. */
	CHUNKS_BETWEEN_SECTIONS = 64,
	/* A circle loses a whole chunk at a time. */
	LEAST_CHUNKS_IN_CIRCLE = 16,
};

void drain_publish_clock(void)
{
	uint32_t spare = !atomic_load_explicit(&capture.page->current_line, memory_order_relaxed);

	clock_advance(&capture.clock);
	encoder_set_clock(&capture.encoder, &capture.clock.line);
	capture.page->lines[spare] = capture.clock.line;
	/* Pairs with a reader's copy of the page: the current line is whole. */
	atomic_store_explicit(&capture.page->current_line, spare, memory_order_release);
}

static void adopt_arrivals(void)
{
	/* Pairs with ring_attach(). */
	struct ring *ring = atomic_exchange(&capture.arrivals, NULL);

	while (ring) {
		struct ring *next = ring->next;

		ring->next = capture.rings;
		capture.rings = ring;
		ring = next;
	}
}

/* Only the kernel's word will do: a thread can record in exit handlers that run after ours. */
static bool thread_is_gone(struct ring *ring, enum drain_kind kind)
{
	if (ring->holds_samples)
		return false;
	/* Pairs with ring_announce_exit(). */
	return (atomic_load_explicit(&ring->exiting, memory_order_acquire) || kind == DRAIN_TIMED) &&
	       syscall(SYS_tgkill, capture.pid, ring->state.tid, 0) && errno == ESRCH;
}

/* Fixes how far this pass goes, so that a fast writer cannot keep it going. */
static void find_stop(struct ring *ring)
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
	/* Pairs with ring_publish() and link_block(). */
	while ((used = atomic_load_explicit(&block->used, memory_order_acquire)) & BLOCK_SEALED)
		block = atomic_load_explicit(&block->next, memory_order_relaxed);
	ring->stop_block = block;
	ring->stop_offset = used;
	/* A thread that makes no call does not know that it is paused. */
	ring->stop_unrecorded_tick = atomic_load_explicit(&block->unrecorded_tick, memory_order_relaxed)
					     ?: atomic_load(&capture.page->paused_tick);
}

static void return_blocks(struct ring *ring)
{
	struct ring_position position = ring->state.position;
	uint32_t count = 0;

	atomic_store_explicit(&ring->reading->consumed, (uint64_t)position.tick_high << 32 | position.offset,
			      memory_order_relaxed);
	for (; ring->oldest != ring->reading; count++) {
		struct block *next = atomic_load_explicit(&ring->oldest->next, memory_order_relaxed);

		pool_give(&capture.pool, ring->oldest);
		ring->oldest = next;
	}
	/* Pairs with wait_for_room(). */
	if (count && (atomic_fetch_add(&ring->blocks_returned, count), atomic_load(&ring->waiting)))
		futex_wake_all(&ring->blocks_returned);
}

static void recycle(struct ring *ring)
{
	if (ring->reading)
		pool_give(&capture.pool, ring->reading);
	if (atomic_load(&ring->exiting))
		atomic_fetch_sub(&capture.threads_exiting, 1);
	buffer_free(&ring->state.open_ranges);
	munmap(ring, ring->mapped_bytes);
}

static uint32_t oldest_last_section(void)
{
	uint32_t oldest = capture.encoder.head.sequence;

	for (const struct ring *ring = capture.rings; ring; ring = ring->next)
		if (ring->last_chunk && ring->last_chunk < oldest)
			oldest = ring->last_chunk;
	return oldest;
}

static size_t chunk_target(void)
{
	uint64_t share = capture.flight.capacity / LEAST_CHUNKS_IN_CIRCLE;

	return share && share < CHUNK_TARGET_BYTES ? share : CHUNK_TARGET_BYTES;
}

/* Restated ranges let a chunk grow past its target, but a reader takes only so many labels. */
static bool labels_near_limit(void)
{
	return capture.encoder.label_count >= LABELS_MAX / 2;
}

static void begin_section(struct ring *ring)
{
	ring->last_chunk = capture.encoder.head.sequence + 1;
	encoder_begin_section(&capture.encoder, &ring->state);
}

/* A thread's name and open ranges must outlive the chunk that last stated them, even within one long pass. */
static void restate_fading_threads(void)
{
	for (struct ring *ring = capture.rings; ring; ring = ring->next) {
		if (encoder_size(&capture.encoder) >= CHUNK_MAX_BYTES / 4 || labels_near_limit())
			break;
		if (!ring->last_chunk || ring->gone || !flight_is_fading(&capture.flight, ring->last_chunk))
			continue;
		begin_section(ring);
		encoder_end_section(&capture.encoder, &ring->state, false);
	}
}

/* Blocks are handed back only after the write, so a kill at any instant leaves each record somewhere. */
static void write_chunk(void)
{
	struct encoder *encoder = &capture.encoder;
	uint32_t sequence = encoder->head.sequence + 1;
	uint32_t records = encoder->head.records;
	bool written;

	if (capture.flight.capacity)
		restate_fading_threads();
	encoder->head.sequence = sequence;
	capture_count_dropped(encoder->dropped + atomic_exchange(&epoch_page.dropped_early, 0));
	if (encoder->dropped)
		say_fault("ranges nest more than %d deep; the deeper ones are dropped and counted",
			  OPEN_RANGES_MAX);
	encoder->dropped = 0;
	encoder->head.capture_id = capture.id;
	encoder->head.pid = (uint32_t)capture.pid;
	encoder->head.dropped = atomic_load(&capture.page->dropped);
	encoder->head.replay_from = oldest_last_section();
	capture.packed.size = 0;
	written = !encoder_finish_chunk(encoder, &capture.packed);
	if (!written)
		say_fault("out of memory; events are being dropped and counted");
	written = written && flight_add(&capture.flight, &capture.packed);
	/* No system call comes between this and the first return: a kill there counts records that can still
	 * be read. */
	if (!written)
		capture_count_dropped(records);
	for (struct ring *ring = capture.rings; ring; ring = ring->next)
		if (ring->last_chunk == sequence)
			return_blocks(ring);
	if (!written)
		trace_file_update_head(&capture.file);
	atomic_fetch_add(&capture.progress, 1);
}

static void encode_ring(struct ring *ring)
{
	struct encoder *encoder = &capture.encoder;
	size_t restated;

	begin_section(ring);
	ring->state.unrecorded_tick = 0;
	restated = ring->state.open_ranges.size;
	while (ring->reading != ring->stop_block) {
		struct block *block = ring->reading;

		encoder_add_records(encoder, &ring->state, block,
				    atomic_load_explicit(&block->used, memory_order_relaxed) & ~BLOCK_SEALED);
		ring->reading = atomic_load_explicit(&block->next, memory_order_relaxed);
		ring->state.position.sequence++;
		ring->state.position.offset = BLOCK_HEAD_BYTES;
		if (encoder_size(encoder) >= chunk_target() + restated || labels_near_limit()) {
			encoder_end_section(encoder, &ring->state, false);
			write_chunk();
			begin_section(ring);
		}
	}
	encoder_add_records(encoder, &ring->state, ring->reading, ring->stop_offset);
	ring->state.unrecorded_tick = ring->stop_unrecorded_tick;
	encoder_end_section(encoder, &ring->state, ring->gone);
	if (encoder_size(encoder) >= chunk_target())
		write_chunk();
}

static bool has_news(const struct ring *ring)
{
	return ring->gone || ring->reading != ring->stop_block ||
	       ring->state.position.offset != ring->stop_offset ||
	       ring->state.unrecorded_tick != ring->stop_unrecorded_tick;
}

static bool is_stale(const struct ring *ring)
{
	return capture.encoder.head.sequence + 1 - ring->last_chunk >= CHUNKS_BETWEEN_SECTIONS;
}

/* The program may have renamed a thread since its first event. */
static void refresh_name(struct ring *ring)
{
	char path[64];
	char name[THREAD_NAME_BYTES];
	size_t size;

	if (ring->gone || ring->holds_samples || atomic_load(&ring->named_by_program))
		return;
	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", ring->state.tid);
	size = read_small_file(path, name, sizeof(name));
	if (!size)
		return;
	name[size - 1] = '\0';
	if (!strcmp(name, ring->state.name))
		return;
	memcpy(ring->state.name, name, size);
	encode_ring(ring);
}

static void recycle_gone(void)
{
	for (struct ring **link = &capture.rings; *link;) {
		struct ring *ring = *link;

		if (ring->gone) {
			*link = ring->next;
			recycle(ring);
		} else {
			link = &ring->next;
		}
	}
}

static uint32_t unread_bytes(const struct ring *ring)
{
	uint32_t blocks = atomic_load_explicit(&ring->stop_block->sequence, memory_order_relaxed) -
			  ring->state.position.sequence;

	return blocks * BLOCK_BYTES + ring->stop_offset - ring->state.position.offset;
}

static void drain_rings(enum drain_kind kind)
{
	uint32_t fullest = 0;

	adopt_arrivals();
	for (struct ring *ring = capture.rings; ring; ring = ring->next) {
		ring->gone = thread_is_gone(ring, kind);
		find_stop(ring);
		if (ring->reading && unread_bytes(ring) > fullest)
			fullest = unread_bytes(ring);
	}
	atomic_store(&capture.fullest_bytes, fullest);
	drain_publish_clock();
	for (struct ring *ring = capture.rings; ring; ring = ring->next) {
		if (!ring->reading)
			continue;
		if (has_news(ring) || (encoder_size(&capture.encoder) && is_stale(ring)))
			encode_ring(ring);
		if (kind == DRAIN_FINAL || kind == DRAIN_SNAPSHOT)
			refresh_name(ring);
	}
	if (encoder_size(&capture.encoder) || capture.encoder.failed)
		write_chunk();
	recycle_gone();
}

static void finish_file(void)
{
	flight_end(&capture.flight);
	trigger_end();
	capture_count_dropped(atomic_exchange(&epoch_page.dropped_early, 0));
	window_report_unreached();
	capture.file.flags |= FILE_CLEAN_EXIT;
	/* If the head cannot be written, the page is the only place that has the count of dropped records. */
	if (trace_file_update_head(&capture.file) || access(capture.file.held.path, F_OK))
		pool_remove_file(&capture.pool);
	atomic_store(&capture.closed, 1);
	futex_wake_all(&capture.closed);
}

bool drain_here(enum drain_kind kind)
{
	struct undisturbed saved;
	bool locked;

	undisturbed_begin(&saved);
	for (uint32_t progress = atomic_load(&capture.progress);
	     !(locked = lock_within(&capture.drain_lock, NS_PER_SECOND)) &&
	     progress != atomic_load(&capture.progress);)
		progress = atomic_load(&capture.progress);
	if (locked) {
		if (kind == DRAIN_FINAL) {
			atomic_store(&epoch_page.state, CAPTURE_CLOSED);
			epoch_renew();
			sampler_sample(&capture.sampler);
		}
		drain_rings(kind);
		if (kind != DRAIN_ROUTINE)
			modules_note_new(&capture.modules);
		if (kind == DRAIN_SNAPSHOT)
			flight_save_on_request(&capture.flight);
		if (kind == DRAIN_FINAL)
			finish_file();
		pthread_mutex_unlock(&capture.drain_lock);
	}
	undisturbed_end(&saved);
	return locked;
}

void drain_take_sample(void)
{
	if (pthread_mutex_trylock(&capture.drain_lock))
		return;
	sampler_sample(&capture.sampler);
	modules_note_new(&capture.modules);
	pthread_mutex_unlock(&capture.drain_lock);
}

bool drain_has_living_threads(void)
{
	bool living = false;

	pthread_mutex_lock(&capture.drain_lock);
	for (const struct ring *ring = capture.rings; ring; ring = ring->next)
		living |= ring->state.tid != (uint32_t)capture.pid;
	pthread_mutex_unlock(&capture.drain_lock);
	return living;
}

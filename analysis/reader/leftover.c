/* Encodes what the rings still hold, and the ranges that are still open. */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/recovery.h"
#include "analysis/util/search_tree.h"

#include <search.h>
#include <stdlib.h>

enum {
	THREADS_MAX = 1 << 18
};

struct known_thread {
	struct thread_state state;
	uint64_t cut_ns;
	uint32_t seen_in; /* the sequence of the chunk with its last section */
	bool ended;
};

struct recovery {
	struct trace *trace;
	const struct ring_copy *rings;
	void *threads; /* a tsearch() tree */
	size_t thread_count;
	uint32_t last_damaged; /* what a thread had open before this chunk may have ended in it */
	struct channel_info channels[CHANNEL_LIMIT];
	struct encoder encoder;
	bool failed;
};

static int compare_threads(const void *left, const void *right)
{
	return ORDER(((const struct known_thread *)left)->state.serial,
		     ((const struct known_thread *)right)->state.serial);
}

static void free_thread(void *thread)
{
	buffer_free(&((struct known_thread *)thread)->state.open_ranges);
	free(thread);
}

static struct known_thread *thread_numbered(struct recovery *recovery, uint32_t serial, uint32_t tid)
{
	struct known_thread key = {
		.state = {.serial = serial, .tid = tid, .position = {1, BLOCK_HEAD_BYTES, 0}}};
	struct known_thread **found = tfind(&key, &recovery->threads, compare_threads);
	struct known_thread *thread;

	if (found)
		return *found;
	thread = ++recovery->thread_count < THREADS_MAX ? malloc(sizeof(*thread)) : NULL;
	if (thread)
		*thread = key;
	if (thread && tsearch(thread, &recovery->threads, compare_threads))
		return thread;
	free(thread);
	recovery->failed = true;
	return NULL;
}

static int remember_thread(const struct decoder *decoder)
{
	const struct section_end *end = &decoder->section;
	struct recovery *recovery = decoder->context;
	struct known_thread *thread = thread_numbered(recovery, decoder->thread.thread, decoder->thread.tid);

	if (!thread)
		return -1;
	thread->ended = end->thread_ended;
	thread->cut_ns = end->cut_ns;
	thread->seen_in = decoder->head->sequence;
	thread->state.position = end->position;
	thread->state.too_deep = end->too_deep;
	thread->state.last_ns = end->last_ns;
	memset(thread->state.name, 0, sizeof(thread->state.name));
	if (end->raw_name_bytes)
		memcpy(thread->state.name, end->raw_name, end->raw_name_bytes);
	thread->state.open_ranges.size = 0;
	for (size_t i = 0; i < decoder->open_count && !thread->ended; i++) {
		const struct libtrace_event *range = &decoder->open[i];
		const struct label *label = label_of(range);
		struct record push = {.head = {label->kind, label->channel, (uint16_t)range->id, 0},
				      .site = label->shown.site,
				      .name = label->raw,
				      .name_bytes = label->raw_bytes,
				      .args = range->encoded_args[0],
				      .args_bytes = range->encoded_sizes[0]};
		struct carried_range times = {(uint64_t)range->ts_ns, (uint64_t)range->self_ns};

		recovery->failed |= carried_range_append(&thread->state.open_ranges, times, push) < 0;
	}
	return 0;
}

static void replay(struct recovery *recovery, uint32_t from)
{
	struct chunk_reader *chunks = chunk_reader_new();
	struct trace *trace = recovery->trace;
	uint32_t *sequence = &recovery->encoder.head.sequence;

	recovery->failed = !chunks;
	if (!chunks)
		return;
	chunks->decoder.on_section_end = remember_thread;
	chunks->decoder.context = recovery;
	for (size_t i = 0; i < trace->chunk_count && !recovery->failed; i++) {
		struct chunk *chunk = &trace->chunks[i];

		if (chunk->kind != CHUNK_EVENTS)
			continue;
		if (chunk->sequence >= from)
			chunk_reader_decode(chunks, trace, chunk);
		if (chunk->damaged || chunk->sequence != *sequence + 1)
			recovery->last_damaged = chunk->damaged ? chunk->sequence : chunk->sequence - 1;
		*sequence = chunk->sequence;
	}
	if (trace->lost_tail)
		recovery->last_damaged = ++*sequence;
	memcpy(recovery->channels, chunks->decoder.channels, sizeof(recovery->channels));
	chunk_reader_free(chunks);
}

static void finish_chunk(struct recovery *recovery)
{
	struct encoder *encoder = &recovery->encoder;
	struct trace *trace = recovery->trace;

	if (!encoder_size(encoder) && !encoder->failed)
		return;
	encoder->head.dropped = trace->process.dropped + encoder->dropped;
	encoder->dropped = 0;
	recovery->failed |= trace_add_encoded(trace, encoder, SIZE_MAX) < 0;
}

static void encode_section(struct recovery *recovery, struct known_thread *thread,
			   const struct block_copy *block)
{
	struct encoder *encoder = &recovery->encoder;

	thread->state.unrecorded_tick = block->unrecorded_tick;
	encoder_begin_section(encoder, &thread->state);
	if (encoder_add_records(encoder, &thread->state, block->bytes, block->used))
		trace_damaged(recovery->trace, "a ring is damaged", thread->state.position.offset);
	encoder_end_section(encoder, &thread->state, false);
	thread->cut_ns = block->unrecorded_tick ? tick_to_ns(&encoder->scale, block->unrecorded_tick) : 0;
	thread->seen_in = UINT32_MAX;
	if (encoder_size(encoder) >= MEMORY_CHUNK_BYTES)
		finish_chunk(recovery);
}

static bool is_before(struct ring_position a, struct ring_position b)
{
	return a.sequence != b.sequence ? a.sequence < b.sequence : a.offset < b.offset;
}

static void encode_block(struct recovery *recovery, const struct block_copy *block)
{
	struct known_thread *thread = thread_numbered(recovery, block->thread, block->tid);
	struct ring_position *position = thread ? &thread->state.position : NULL;
	bool chunks_lost = recovery->trace->damaged || recovery->rings->page.flags;

	if (!thread || thread->ended || block->consumed.sequence < position->sequence)
		return;
	if (is_before(*position, block->consumed)) {
		/* The block before it is not sealed: we copied that too early, or a kill came in between. */
		if ((recovery->rings->live || block->used == BLOCK_HEAD_BYTES) && !chunks_lost)
			return;
		*position = block->consumed;
		thread->state.open_ranges.size = thread->state.too_deep = 0;
	}
	if (position->offset > block->used)
		return;
	encode_section(recovery, thread, block);
	if (block->sealed)
		*position =
			(struct ring_position){position->sequence + 1, BLOCK_HEAD_BYTES, position->tick_high};
}

static void report_open_ranges(void *item, void *context)
{
	struct known_thread *thread = item;
	struct recovery *recovery = context;
	bool unknown_end = recovery->trace->flags & FILE_WRITE_FAILED;

	if (!thread->state.open_ranges.size || thread->seen_in <= recovery->last_damaged)
		return;
	/* No records follow, and the clock is set so that a tick is a nanosecond. */
	thread->state.unrecorded_tick = thread->cut_ns ? thread->cut_ns
					: unknown_end  ? thread->state.last_ns
						       : 0;
	encoder_begin_section(&recovery->encoder, &thread->state);
	encoder_end_section(&recovery->encoder, &thread->state, true);
	if (encoder_size(&recovery->encoder) >= MEMORY_CHUNK_BYTES)
		finish_chunk(recovery);
}

int leftover_encode(struct trace *trace, const struct ring_copy *rings, uint32_t replay_from)
{
	struct recovery recovery = {.trace = trace, .rings = rings};

	encoder_init(&recovery.encoder, recovery.channels);
	recovery.encoder.head.capture_id = trace->capture_id;
	recovery.encoder.head.pid = trace->process.pid;
	recovery.encoder.head.replay_from = replay_from;
	replay(&recovery, replay_from);
	if (rings) {
		for (size_t i = 0; i < CHANNEL_LIMIT; i++)
			if (rings->page.channels[i].category)
				recovery.channels[i] = rings->page.channels[i];
		encoder_set_clock(&recovery.encoder, &rings->page.lines[rings->page.current_line % 2]);
		for (size_t i = 0; i < rings->block_count && !recovery.failed; i++)
			encode_block(&recovery, &rings->blocks[i]);
		finish_chunk(&recovery);
	}
	trace->appendable_bytes = trace->memory_bytes;
	encoder_set_clock(&recovery.encoder, &(struct clock_line){0});
	search_tree_walk(recovery.threads, report_open_ranges, &recovery);
	finish_chunk(&recovery);
	tdestroy(recovery.threads, free_thread);
	encoder_free(&recovery.encoder);
	return recovery.failed
		       ? reader_fail(trace->reader, "%s: out of memory, or more than %d threads at once",
				     trace->file_path, THREADS_MAX)
		       : 0;
}

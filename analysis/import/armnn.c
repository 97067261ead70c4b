/* Replays an Arm NN capture as ring records through the encoder, so that all else reads it as any trace. */
#include "analysis/import/armnn_spans.h"
#include "format/record.h"

#include <stdlib.h>

enum {
	CHUNK_TARGET_BYTES = 1 << 20,
	NESTING_MAX = 256, /* each block restates the open ranges; deeper ones become async */
};

struct replay {
	struct trace *trace;
	struct armnn_capture capture;
	struct armnn_span *spans;
	size_t span_count;
	struct channel_info channels[CHANNEL_LIMIT];
	struct encoder encoder;
	struct thread_state thread;
	struct buffer packed;
	struct armnn_description description;
	bool failed;
	uint32_t tick_high;
	uint32_t used;
	_Alignas(8) uint8_t block[BLOCK_BYTES];
};

static void finish_chunk(struct replay *replay)
{
	struct encoder *encoder = &replay->encoder;
	struct trace *trace = replay->trace;

	encoder->head.sequence++;
	replay->packed.size = 0;
	/* Long labels that many entities share could otherwise make a small file take any amount of memory.
	 */
	replay->failed |= encoder_finish_chunk(encoder, &replay->packed) ||
			  !index_add_in_memory(trace, &replay->packed) ||
			  trace->memory_bytes > ARMNN_READ_MAX_BYTES;
}

static void encode_block(struct replay *replay, bool thread_ended)
{
	struct encoder *encoder = &replay->encoder;

	replay->thread.position.offset = 0;
	encoder_begin_section(encoder, &replay->thread);
	replay->failed |= encoder_add_records(encoder, &replay->thread, replay->block, replay->used) < 0;
	encoder_end_section(encoder, &replay->thread, thread_ended);
	replay->used = 0;
	if (encoder_size(encoder) >= CHUNK_TARGET_BYTES)
		finish_chunk(replay);
}

/* Returns where the record goes on after its head. A tick is a nanosecond. */
static uint8_t *begin_record(struct replay *replay, unsigned kind, size_t depth, uint64_t ns, size_t size)
{
	struct record_head high = {.kind = RECORD_TICK_HIGH, .tick_low = (uint32_t)(ns >> 32)};
	struct record_head head = {.kind = (uint8_t)kind, .depth = (uint16_t)depth, .tick_low = (uint32_t)ns};
	uint8_t *out;

	if (replay->used + sizeof(high) + size > BLOCK_END)
		encode_block(replay, false);
	out = replay->block + replay->used;
	if (high.tick_low != replay->tick_high)
		out = mempcpy(out, &high, sizeof(high));
	replay->tick_high = high.tick_low;
	replay->used = (uint32_t)(out + size - replay->block);
	memset(out, 0, size);
	return mempcpy(out, &head, sizeof(head));
}

static void put_pop(struct replay *replay, size_t depth, uint64_t ns)
{
	begin_record(replay, RECORD_POP, depth, ns, sizeof(struct record_head));
}

/* Returns the place of the record's values. */
static uint8_t *put_labelled(struct replay *replay, unsigned kind, size_t depth, uint64_t ns,
			     const struct armnn_span *span)
{
	const struct armnn_description *said = &replay->description;
	size_t name_bytes;
	size_t size;
	uint8_t *out;

	armnn_describe(&replay->capture, span, &replay->description);
	name_bytes = strlen(said->name);
	kind |= (said->args_bytes ? RECORD_HAS_ARGS : 0) | (said->truncated ? RECORD_TRUNCATED : 0);
	size = record_size(kind, name_bytes, said->args_bytes);
	out = begin_record(replay, kind, depth, ns, size);
	store_word(out, (uint64_t)name_bytes << SITE_BITS);
	memcpy(out + 8, said->name, name_bytes);
	if (said->args_bytes) {
		uint8_t *args = replay->block + replay->used - round_to_words(said->args_bytes);

		store_word(args - 8, said->args_bytes);
		memcpy(args, said->args, said->args_bytes);
	}
	return out + 8 + round_to_words(name_bytes);
}

static void put_overlapping(struct replay *replay, const struct armnn_span *span)
{
	bool open = span->end_ns == ARMNN_NEVER;
	uint64_t values[RECORD_VALUES] = {open ? span->entity : 0, span->start_ns,
					  open ? 0 : span->end_ns - span->start_ns};

	memcpy(put_labelled(replay, open ? RECORD_START : RECORD_SPAN, 0,
			    open ? span->start_ns : span->end_ns, span),
	       values, sizeof(values));
}

static void begin_thread(struct replay *replay, uint32_t tid)
{
	struct thread_state *thread = &replay->thread;

	*thread = (struct thread_state){
		.serial = thread->serial + 1, .tid = tid, .open_ranges = thread->open_ranges};
	thread->open_ranges.size = 0;
	replay->tick_high = 0;
}

/* Spans that turn out not to nest are left for later, as overlapping. */
static void replay_nested(struct replay *replay, struct armnn_span *spans, size_t count)
{
	uint64_t ends[NESTING_MAX];
	size_t depth = 0;

	for (struct armnn_span *span = spans; span < spans + count && !replay->failed; span++) {
		for (; depth && ends[depth - 1] <= span->start_ns; depth--)
			put_pop(replay, depth - 1, ends[depth - 1]);
		if (span->shape == ARMNN_NESTED &&
		    (depth == NESTING_MAX || (depth && span->end_ns > ends[depth - 1])))
			span->shape = ARMNN_OVERLAPPING;
		if (span->shape == ARMNN_NESTED) {
			put_labelled(replay, RECORD_PUSH, depth, span->start_ns, span);
			ends[depth++] = span->end_ns;
		} else if (span->shape != ARMNN_OVERLAPPING) {
			put_labelled(replay, span->shape == ARMNN_MARK ? RECORD_MARK : RECORD_COUNTER, 0,
				     span->start_ns, span);
		}
	}
	for (; depth && ends[depth - 1] != ARMNN_NEVER; depth--)
		put_pop(replay, depth - 1, ends[depth - 1]);
}

/* Overlapping spans get a section of their own, where their records cannot shift the times of the rest. */
static void replay_thread(struct replay *replay, struct armnn_span *spans, size_t count)
{
	begin_thread(replay, spans->tid);
	replay_nested(replay, spans, count);
	encode_block(replay, true);
	begin_thread(replay, spans->tid);
	for (size_t i = 0; i < count && !replay->failed; i++)
		if (spans[i].shape == ARMNN_OVERLAPPING)
			put_overlapping(replay, &spans[i]);
	if (replay->used)
		encode_block(replay, true);
}

/* By thread and start; a parent before its children. */
static int compare_spans(const void *left, const void *right)
{
	const struct armnn_span *a = left;
	const struct armnn_span *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	if (a->end_ns != b->end_ns)
		return a->end_ns > b->end_ns ? -1 : 1;
	return (a->entity > b->entity) - (a->entity < b->entity);
}

static void collect_spans(struct replay *replay)
{
	const struct armnn_index *moments = &replay->capture.moments;
	struct armnn_span span;

	for (size_t place = 0; place < moments->count && !replay->failed;) {
		uint64_t offset = moments->entries[place].offset;

		if (!armnn_take_span(&replay->capture, &place, &span))
			trace_damaged(replay->trace, "an entity has no usable start", offset);
		else if (ARRAY_GROW(replay->spans, replay->span_count))
			replay->spans[replay->span_count++] = span;
		else
			replay->failed = true;
	}
	if (replay->span_count)
		qsort(replay->spans, replay->span_count, sizeof(span), compare_spans);
}

/* A capture has no wall clock: the file's time stands for that of its last event. */
static void place_in_time(const struct replay *replay, struct libtrace_process *process)
{
	for (size_t i = 0; i < replay->span_count; i++)
		if ((int64_t)replay->spans[i].start_ns < process->first_ns)
			process->first_ns = (int64_t)replay->spans[i].start_ns;
	process->start_ns = process->first_ns;
	process->wall_offset_ns = replay->capture.modified_ns - process->last_ns;
}

static void replay_capture(struct replay *replay)
{
	struct libtrace_process *process = &replay->trace->process;

	replay->channels[0].category = CATEGORY_ARMNN;
	encoder_init(&replay->encoder, replay->channels);
	encoder_set_clock(&replay->encoder, &(struct clock_line){0});
	replay->encoder.head.pid = process->pid;
	collect_spans(replay);
	for (size_t first = 0, end = 0; first < replay->span_count && !replay->failed; first = end) {
		while (end < replay->span_count && replay->spans[end].tid == replay->spans[first].tid)
			end++;
		replay_thread(replay, replay->spans + first, end - first);
	}
	if (encoder_size(&replay->encoder) || replay->encoder.failed)
		finish_chunk(replay);
	place_in_time(replay, process);
	process->clean_exit = !replay->trace->damaged;
	encoder_free(&replay->encoder);
	buffer_free(&replay->thread.open_ranges);
	buffer_free(&replay->packed);
	free(replay->spans);
}

int armnn_load(struct libtrace_reader *reader, struct trace *trace)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int result;

	if (!replay)
		return reader_fail(reader, "out of memory");
	replay->trace = trace;
	trace->is_armnn = true;
	result = armnn_capture_read(&replay->capture, reader, trace);
	if (!result)
		replay_capture(replay);
	if (replay->failed)
		result = reader_fail(reader, "%s: out of memory, or its events take over %d MiB",
				     trace->file_path, ARMNN_READ_MAX_BYTES >> 20);
	armnn_capture_free(&replay->capture);
	free(replay);
	return result;
}

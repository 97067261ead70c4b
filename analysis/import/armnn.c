/*
 * Imports an Arm NN capture. Each entity that has a start is a span, named by the labels that it links to.
 * The spans are sorted, and replayed as ring records through the encoder.
 */
#include "analysis/import/armnn_capture.h"
#include "analysis/model/nesting.h"
#include "analysis/model/time_order.h"
#include "common/categories.h"

#include <stdlib.h>

#define ARMNN_NEVER INT64_MAX
#define TIME_LIMIT_NS (1ULL << 60) /* later times would overflow in the reader's sums */

enum {
	NESTING_MAX = 256, /* each block restates the open ranges; deeper ones become async */
	/* Many executions look at one workload, so an unbounded search could take quadratic time. */
	LINKS_SEARCHED = 64
};

enum armnn_shape {
	ARMNN_NESTED,
	ARMNN_OVERLAPPING,
	ARMNN_MARK,
	ARMNN_COUNTER
};

struct armnn_span {
	uint64_t entity;
	int64_t start_ns;
	int64_t end_ns; /* or ARMNN_NEVER */
	uint32_t tid;
	enum armnn_shape shape;
};

struct armnn_description {
	const char *name;
	bool truncated;
	size_t args_bytes;
	uint8_t args[ARGS_MAX_BYTES];
};

struct replay {
	struct armnn_capture capture;
	struct armnn_span *spans;
	size_t span_count;
	struct channel_info channels[CHANNEL_LIMIT];
	struct encoder encoder;
	struct thread_state thread;
	struct armnn_description description;
	bool failed;
	uint32_t tick_high;
	uint32_t used;
	_Alignas(8) uint8_t block[BLOCK_BYTES];
};

static bool find_link(const struct armnn_capture *capture, const struct armnn_index *index, uint64_t entity,
		      const char *attribute, struct armnn_relationship *link)
{
	size_t place = armnn_find(index, entity);

	for (int i = 0; i < LINKS_SEARCHED && armnn_next_link(capture, index, entity, &place, link); i++)
		if (!strcmp(armnn_label_text(capture, link->attribute), attribute))
			return true;
	return false;
}

/* NULL if it has no such label. */
static const char *label_of_entity(const struct armnn_capture *capture, uint64_t entity,
				   const char *attribute)
{
	struct armnn_relationship link;

	return find_link(capture, &capture->attributes, entity, attribute, &link)
		       ? armnn_label_text(capture, link.tail)
		       : NULL;
}

static enum armnn_shape shape_of(const struct armnn_capture *capture, const struct armnn_span *span)
{
	const char *type = label_of_entity(capture, span->entity, "type");

	if (!type)
		return ARMNN_NESTED;
	/* A network's end does not reach the file, which is no sign of a crash. */
	if (!strcmp(type, "network"))
		return span->end_ns == ARMNN_NEVER ? ARMNN_MARK : ARMNN_OVERLAPPING;
	if (!strcmp(type, "mark"))
		return ARMNN_MARK;
	if (!strcmp(type, "counter"))
		return ARMNN_COUNTER;
	return !strcmp(type, "async_range") ? ARMNN_OVERLAPPING : ARMNN_NESTED;
}

/* Takes the entity at `*place` among the moments, and moves on. Returns whether its start is known. */
static bool take_span(const struct armnn_capture *capture, size_t *place, struct armnn_span *span)
{
	struct armnn_relationship link;

	*span = (struct armnn_span){.entity = capture->moments.entries[*place].key,
				    .start_ns = ARMNN_NEVER,
				    .end_ns = ARMNN_NEVER};
	while (armnn_next_link(capture, &capture->moments, span->entity, place, &link)) {
		const char *class = armnn_class_name(capture, link.attribute);
		struct armnn_instant instant = armnn_event_instant(capture, link.tail);

		if (instant.ns >= TIME_LIMIT_NS)
			continue;
		if (!strcmp(class, "start_of_life")) {
			span->start_ns = (int64_t)instant.ns;
			span->tid = instant.tid;
		} else if (!strcmp(class, "end_of_life")) {
			span->end_ns = (int64_t)instant.ns;
		}
	}
	span->shape = shape_of(capture, span);
	return span->start_ns != ARMNN_NEVER && span->start_ns <= span->end_ns;
}

static void add_arg(struct armnn_description *description, struct arg arg)
{
	if (description->args_bytes + arg_size(&arg) > sizeof(description->args)) {
		description->truncated = true;
		return;
	}
	arg_write(description->args + description->args_bytes, &arg);
	description->args_bytes += arg_size(&arg);
}

static struct arg counter_value(const char *key, const char *text)
{
	char *end;
	double value = strtod(text, &end);

	return *end || end == text ? arg_string(key, text) : arg_double(key, value);
}

static void add_labels(const struct armnn_capture *capture, const struct armnn_span *span,
		       struct armnn_description *description)
{
	size_t place = armnn_find(&capture->attributes, span->entity);
	struct armnn_relationship link;

	while (armnn_next_link(capture, &capture->attributes, span->entity, &place, &link)) {
		const char *key = armnn_label_text(capture, link.attribute);
		const char *text = armnn_label_text(capture, link.tail);
		bool is_arg = !strncmp(key, ARMNN_ARG_PREFIX, strlen(ARMNN_ARG_PREFIX));

		if (!strcmp(key, "name") || !strcmp(key, "type") || (span->shape == ARMNN_COUNTER && !is_arg))
			continue;
		key += is_arg ? strlen(ARMNN_ARG_PREFIX) : 0;
		add_arg(description,
			span->shape == ARMNN_COUNTER ? counter_value(key, text) : arg_string(key, text));
	}
}

/* An execution is known by what it runs: a network, or a workload, whose layer has the name. */
static void describe_execution(const struct armnn_capture *capture, uint64_t subject,
			       struct armnn_description *description)
{
	const char *backend = label_of_entity(capture, subject, "backendId");
	const char *type = label_of_entity(capture, subject, "type");
	struct armnn_relationship layer;

	if (backend)
		add_arg(description, arg_string("backendId", backend));
	if (type && !strcmp(type, "network")) {
		add_arg(description, arg_unsigned("network", subject));
	} else if (find_link(capture, &capture->owners, subject, "child", &layer)) {
		add_arg(description, arg_unsigned("layer", layer.head));
		if (!description->name)
			description->name = label_of_entity(capture, layer.head, "name");
	}
}

static void describe(const struct armnn_capture *capture, const struct armnn_span *span,
		     struct armnn_description *description)
{
	struct armnn_relationship execution;

	description->name = label_of_entity(capture, span->entity, "name");
	description->truncated = false;
	description->args_bytes = 0;
	add_labels(capture, span, description);
	if (find_link(capture, &capture->owners, span->entity, "execution_of", &execution))
		describe_execution(capture, execution.head, description);
	if (!description->name)
		description->name = label_of_entity(capture, span->entity, "type");
	if (!description->name)
		description->name = "entity";
}

static void finish_chunk(struct replay *replay)
{
	/* Without a limit, long labels that many entities share could make a small file take any memory. */
	replay->failed |=
		trace_add_encoded(replay->capture.import->trace, &replay->encoder, ARMNN_READ_MAX_BYTES) < 0;
}

static void encode_block(struct replay *replay, bool thread_ended)
{
	struct encoder *encoder = &replay->encoder;

	replay->thread.position.offset = 0;
	encoder_begin_section(encoder, &replay->thread);
	replay->failed |= encoder_add_records(encoder, &replay->thread, replay->block, replay->used) < 0;
	encoder_end_section(encoder, &replay->thread, thread_ended);
	replay->used = 0;
	if (encoder_size(encoder) >= MEMORY_CHUNK_BYTES)
		finish_chunk(replay);
}

/* Returns zeroed room for a record of this time. A tick is a nanosecond. */
static uint8_t *reserve_record(struct replay *replay, int64_t ns, size_t size)
{
	struct record_head high = {.kind = RECORD_TICK_HIGH, .tick_low = (uint32_t)(ns >> 32)};
	uint8_t *out;

	if (replay->used + sizeof(high) + size > BLOCK_END)
		encode_block(replay, false);
	out = replay->block + replay->used;
	if (high.tick_low != replay->tick_high)
		out = mempcpy(out, &high, sizeof(high));
	replay->tick_high = high.tick_low;
	replay->used = (uint32_t)(out + size - replay->block);
	return memset(out, 0, size);
}

static void put_pops_until(struct replay *replay, struct open_ends *open, int64_t now_ns)
{
	while (open_ends_try_leave(open, now_ns)) {
		int64_t end_ns = open->ends_ns[open->depth];
		struct record_head pop = {RECORD_POP, 0, (uint16_t)open->depth, (uint32_t)end_ns};

		memcpy(reserve_record(replay, end_ns, sizeof(pop)), &pop, sizeof(pop));
	}
}

/* Returns the place of the record's values. */
static uint8_t *put_labelled(struct replay *replay, unsigned kind, size_t depth, int64_t ns,
			     const struct armnn_span *span)
{
	const struct armnn_description *said = &replay->description;
	struct record record = {.head = {.depth = (uint16_t)depth, .tick_low = (uint32_t)ns},
				.args = said->args};

	describe(&replay->capture, span, &replay->description);
	kind |= (said->args_bytes ? RECORD_HAS_ARGS : 0) | (said->truncated ? RECORD_TRUNCATED : 0);
	record.head.kind = (uint8_t)kind;
	record.name = said->name;
	record.name_bytes = strlen(said->name);
	record.args_bytes = said->args_bytes;
	return record_write(
		reserve_record(replay, ns, record_size(kind, record.name_bytes, record.args_bytes)), &record);
}

static void put_overlapping(struct replay *replay, const struct armnn_span *span)
{
	bool open = span->end_ns == ARMNN_NEVER;
	int64_t values[RECORD_VALUES] = {open ? (int64_t)span->entity : 0, span->start_ns,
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
	int64_t ends_ns[NESTING_MAX];
	struct open_ends open = {.ends_ns = ends_ns, .most = NESTING_MAX};

	for (struct armnn_span *span = spans; span < spans + count && !replay->failed; span++) {
		put_pops_until(replay, &open, span->start_ns);
		if (span->shape == ARMNN_NESTED && !open_ends_admit(&open, span->end_ns))
			span->shape = ARMNN_OVERLAPPING;
		if (span->shape == ARMNN_NESTED) {
			put_labelled(replay, RECORD_PUSH, open.depth, span->start_ns, span);
			open_ends_enter(&open, span->end_ns);
		} else if (span->shape != ARMNN_OVERLAPPING) {
			put_labelled(replay, span->shape == ARMNN_MARK ? RECORD_MARK : RECORD_COUNTER, 0,
				     span->start_ns, span);
		}
	}
	put_pops_until(replay, &open, ARMNN_NEVER - 1);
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

static int compare_spans(const void *left, const void *right)
{
	const struct armnn_span *a = left;
	const struct armnn_span *b = right;

	return ORDER(a->tid, b->tid) ?: INTERVAL_ORDER(a, b) ?: ORDER(a->entity, b->entity);
}

static void collect_spans(struct replay *replay)
{
	const struct armnn_index *moments = &replay->capture.moments;
	struct armnn_span span;

	for (size_t place = 0; place < moments->count && !replay->failed;) {
		uint64_t offset = moments->entries[place].offset;

		if (!take_span(&replay->capture, &place, &span))
			trace_damaged(replay->capture.import->trace, "an entity has no usable start", offset);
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
		if (replay->spans[i].start_ns < process->first_ns)
			process->first_ns = replay->spans[i].start_ns;
	process->start_ns = process->first_ns;
	process->wall_offset_ns = replay->capture.modified_ns - process->last_ns;
}

static void replay_capture(struct replay *replay, struct libtrace_process *process)
{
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
	encoder_free(&replay->encoder);
	buffer_free(&replay->thread.open_ranges);
	free(replay->spans);
}

int armnn_load(const struct import *import)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int result;

	if (!replay)
		return reader_fail(import->reader, "out of memory");
	result = armnn_capture_read(&replay->capture, import);
	if (!result)
		replay_capture(replay, import->process);
	if (replay->failed)
		result = reader_fail(import->reader, "%s: out of memory, or its events take over %d MiB",
				     import->path, ARMNN_READ_MAX_BYTES >> 20);
	armnn_capture_free(&replay->capture);
	free(replay);
	return result;
}

#include "analysis/reader/decoder.h"

#include "analysis/reader/async.h"

#include <stdlib.h>

enum {
	LEAST_LABEL_VALUES = 2
};

/* Whatever a file claims, sums of two times cannot overflow. */
#define TIME_MASK ((1ULL << 61) - 1)

static __attribute__((noinline)) uint64_t get_long(struct decoder *decoder, struct column_reader *column)
{
	uint64_t value = 0;

	for (unsigned shift = 0; column->at < column->end && shift < 64; shift += 7) {
		uint8_t byte = *column->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	decoder->malformed = true;
	return 0;
}

static ALWAYS_INLINE uint64_t get(struct decoder *decoder, enum column which)
{
	struct column_reader *column = &decoder->columns[which];

	if (__builtin_expect(column->at < column->end && *column->at < 0x80, 1))
		return *column->at++;
	return get_long(decoder, column);
}

static uint64_t get_below(struct decoder *decoder, uint64_t limit)
{
	uint64_t value = get(decoder, COLUMN_VALUES);

	decoder->malformed |= value >= limit;
	return value < limit ? value : 0;
}

static const uint8_t *get_sized(struct decoder *decoder, enum column which, size_t limit, uint32_t *size)
{
	struct column_reader *column = &decoder->columns[which];
	uint64_t claimed = get(decoder, which);

	if (claimed > limit || claimed > (size_t)(column->end - column->at)) {
		decoder->malformed = true;
		claimed = 0;
	}
	*size = (uint32_t)claimed;
	column->at += claimed;
	return column->at - claimed;
}

static ALWAYS_INLINE int64_t get_time(struct decoder *decoder)
{
	decoder->now_ns = (decoder->now_ns + get(decoder, COLUMN_TIMES)) & TIME_MASK;
	return (int64_t)decoder->now_ns;
}

static ALWAYS_INLINE int deliver(struct decoder *decoder, const struct libtrace_event *event)
{
	if (!(decoder->types & event->type) || decoder->malformed || !event_is_kept(decoder->trace, event))
		return 0;
	return decoder->on_event(event, decoder->context);
}

static void place(const struct decoder *decoder, struct libtrace_event *event, size_t depth)
{
	event->depth = (uint32_t)depth;
	event->parent = depth ? &decoder->open[depth - 1] : NULL;
}

/* While a range is open, its self_ns holds the time of its children. */
static ALWAYS_INLINE int finish_range(struct decoder *decoder, size_t index, int64_t end_ns)
{
	struct libtrace_event *range = &decoder->open[index];
	uint64_t child_ns = (uint64_t)range->self_ns & TIME_MASK;

	range->dur_ns = end_ns > range->ts_ns ? end_ns - range->ts_ns : 0;
	range->self_ns = (uint64_t)range->dur_ns > child_ns ? range->dur_ns - (int64_t)child_ns : 0;
	if (index)
		range[-1].self_ns =
			(int64_t)((uint64_t)range[-1].self_ns +
				  (range->flags & LIBTRACE_FORWARDED ? child_ns : (uint64_t)range->dur_ns));
	return deliver(decoder, range);
}

static int end_range_at(struct decoder *decoder)
{
	size_t above = get_below(decoder, decoder->open_count);
	uint64_t flags = get(decoder, COLUMN_VALUES);
	struct libtrace_event *range;
	size_t index;
	int result;

	if (decoder->malformed)
		return 0;
	index = --decoder->open_count - above;
	range = &decoder->open[index];
	range->flags |= (above ? LIBTRACE_CROSSING : 0) | (flags & RECORD_CUT ? LIBTRACE_CUT : 0) |
			(flags & RECORD_TRUNCATED ? LIBTRACE_TRUNCATED : 0);
	if (flags & RECORD_HAS_ARGS)
		range->encoded_args[1] =
			get_sized(decoder, COLUMN_VALUES, ARGS_MAX_BYTES, &range->encoded_sizes[1]);
	result = finish_range(decoder, index, get_time(decoder));
	memmove(range, range + 1, above * sizeof(*range));
	for (size_t i = index; i < decoder->open_count; i++)
		place(decoder, &decoder->open[i], i);
	return result;
}

static void define_channel(struct decoder *decoder)
{
	size_t channel = get_below(decoder, CHANNEL_LIMIT);
	struct channel_info info = {.category = (uint8_t)get(decoder, COLUMN_VALUES)};
	uint32_t size;
	const uint8_t *name = get_sized(decoder, COLUMN_TEXT, sizeof(info.name), &size);

	memcpy(info.name, name, size);
	decoder->channels[channel] = info;
	utf8_repair(decoder->sources[channel], name, size);
}

static void get_whole_label(struct decoder *decoder, struct label *label)
{
	label->kind = (uint8_t)get(decoder, COLUMN_VALUES);
	label->channel = (uint8_t)get_below(decoder, CHANNEL_LIMIT);
	label->shown.site = get(decoder, COLUMN_VALUES);
	label->raw = get_sized(decoder, COLUMN_TEXT, NAME_MAX_BYTES, &label->raw_bytes);
}

/* What lies before the name counts as zeros. */
static void apply_edit(uint8_t *name, size_t end, const uint8_t *edit)
{
	size_t size = end < EDIT_BYTES ? end : EDIT_BYTES;
	uint8_t window[EDIT_BYTES] = {0};
	uint32_t difference;
	uint32_t value;

	memcpy(window + EDIT_BYTES - size, name + end - size, size);
	memcpy(&value, window, EDIT_BYTES);
	memcpy(&difference, edit, EDIT_BYTES);
	value += difference;
	memcpy(name + end - size, (uint8_t *)&value + EDIT_BYTES - size, size);
}

static void get_edited_label(struct decoder *decoder, struct label *label)
{
	struct column_reader *text = &decoder->columns[COLUMN_TEXT];
	struct buffer *edited = &decoder->edited;
	size_t distance = get_below(decoder, decoder->label_count + 1);
	uint8_t *name = edited->bytes + edited->size;
	size_t step;

	if (!distance || (label - distance)->raw_bytes > decoder->loader.head.edited_bytes - edited->size) {
		decoder->malformed = true;
		return;
	}
	*label = *(label - distance);
	label->raw = memcpy(name, label->raw, label->raw_bytes);
	edited->size += label->raw_bytes;
	for (size_t end = label->raw_bytes + 1; (step = get_below(decoder, end)); text->at += EDIT_BYTES) {
		if (text->end - text->at < EDIT_BYTES) {
			decoder->malformed = true;
			return;
		}
		end -= step;
		apply_edit(name, end, text->at);
	}
}

static bool defines_label(uint64_t op)
{
	return op == OP_NEW_LABEL || op == OP_EDITED_LABEL;
}

static struct label *define_label(struct decoder *decoder, uint64_t op)
{
	struct label *label = (struct label *)decoder->labels.bytes + decoder->label_count;

	if (!defines_label(op) || (decoder->label_count + 1) * sizeof(*label) > decoder->labels.capacity ||
	    decoder->label_count >= LABELS_MAX)
		decoder->malformed = true;
	else if (op == OP_NEW_LABEL)
		get_whole_label(decoder, label);
	else
		get_edited_label(decoder, label);
	if (decoder->malformed)
		return NULL;
	decoder->label_count++;
	label->shown.source = decoder->sources[label->channel];
	label_prepare(label, (char *)decoder->names.bytes + decoder->names.size, decoder->loader.reader,
		      &decoder->trace->process, decoder->channels[label->channel].category);
	decoder->names.size += 3 * (size_t)label->raw_bytes + 1;
	return label;
}

static ALWAYS_INLINE struct label *label_for(struct decoder *decoder, uint64_t op)
{
	if (op - OP_FIRST_LABEL < decoder->label_count)
		return (struct label *)decoder->labels.bytes + (op - OP_FIRST_LABEL);
	return define_label(decoder, op);
}

static ALWAYS_INLINE void start_event(struct decoder *decoder, struct libtrace_event *event,
				      struct label *label)
{
	*event = decoder->thread;
	event->label = &label->shown;
	event->flags = label->flags;
	place(decoder, event, decoder->open_count);
	if (label->kind & RECORD_HAS_ARGS)
		event->encoded_args[0] =
			get_sized(decoder, COLUMN_VALUES, ARGS_MAX_BYTES, &event->encoded_sizes[0]);
}

static ALWAYS_INLINE struct libtrace_event *open_range(struct decoder *decoder, struct label *label)
{
	struct libtrace_event *range = &decoder->open[decoder->open_count];

	start_event(decoder, range, label);
	if (decoder->open_count < OPEN_RANGES_MAX)
		decoder->open_count++;
	else
		decoder->malformed = true;
	return range;
}

static void restate_range(struct decoder *decoder)
{
	uint64_t age_ns = get_below(decoder, decoder->now_ns + 1);
	uint64_t child_ns = get(decoder, COLUMN_VALUES);
	struct libtrace_event *range;
	struct label *label;
	uint64_t op;

	while ((op = get(decoder, COLUMN_OPS)) == OP_CHANNEL)
		define_channel(decoder);
	label = label_for(decoder, op);
	decoder->malformed |= label && (label->kind & RECORD_KIND_MASK) != RECORD_PUSH;
	if (!label || decoder->malformed)
		return;
	range = open_range(decoder, label);
	range->ts_ns = (int64_t)(decoder->now_ns - age_ns);
	range->self_ns = (int64_t)child_ns;
}

static int valued_event(struct decoder *decoder, struct libtrace_event *event, unsigned kind)
{
	int64_t values[RECORD_VALUES];

	event->id = get(decoder, COLUMN_VALUES);
	values[0] = (int64_t)(event->id & TIME_MASK);
	for (int i = 1; i < RECORD_VALUES; i++)
		values[i] = (int64_t)(get(decoder, COLUMN_VALUES) & TIME_MASK);
	if (kind == RECORD_STALL) {
		struct label stall = {
			.shown = {"libtrace", "stall", "", 0, NULL}, .kept = true, .suffixes = ""};
		struct libtrace_event stalled = *event;

		stalled.type = LIBTRACE_STALL;
		stalled.label = &stall.shown;
		stalled.ts_ns -= values[0];
		stalled.dur_ns = stalled.self_ns = values[0];
		return deliver(decoder, &stalled);
	}
	event->flags |= LIBTRACE_ASYNC;
	place(decoder, event, 0);
	if (kind == RECORD_SPAN) {
		event->ts_ns = values[1];
		event->dur_ns = event->self_ns = values[2];
		return deliver(decoder, event);
	}
	event->ts_ns -= values[1];
	return decoder->matcher && !decoder->malformed ? async_add_half(decoder->matcher, event) : 0;
}

static int point_event(struct decoder *decoder, struct label *label)
{
	unsigned kind = label->kind & RECORD_KIND_MASK;
	struct libtrace_event event;

	start_event(decoder, &event, label);
	event.ts_ns = get_time(decoder);
	if (kind >= RECORD_START && kind <= RECORD_STALL)
		return valued_event(decoder, &event, kind);
	event.type = kind == RECORD_MARK ? LIBTRACE_MARK : kind == RECORD_COUNTER ? LIBTRACE_COUNTER : 0;
	return deliver(decoder, &event);
}

static void name_thread(struct decoder *decoder)
{
	uint32_t size;

	decoder->section.raw_name = get_sized(decoder, COLUMN_TEXT, THREAD_NAME_BYTES - 1, &size);
	decoder->section.raw_name_bytes = size;
	utf8_repair(decoder->thread_name, decoder->section.raw_name, size);
}

static void begin_section(struct decoder *decoder)
{
	decoder->thread.thread = (uint32_t)get(decoder, COLUMN_VALUES);
	decoder->thread.tid = (uint32_t)get(decoder, COLUMN_VALUES);
	decoder->now_ns = get(decoder, COLUMN_VALUES) & TIME_MASK;
	decoder->open_count = 0;
	name_thread(decoder);
}

/* Ranges that a thread left open last as long as the process, unless its recording had stopped. */
static int abandon_ranges(struct decoder *decoder)
{
	uint64_t cut_ns = decoder->section.cut_ns;
	int result = 0;

	while (decoder->open_count && !result) {
		decoder->open[--decoder->open_count].flags |= cut_ns ? LIBTRACE_CUT : LIBTRACE_OPEN;
		decoder->open[decoder->open_count].id = 0;
		result = finish_range(decoder, decoder->open_count,
				      cut_ns ? (int64_t)cut_ns : decoder->trace->process.last_ns);
	}
	return result;
}

static int end_section(struct decoder *decoder)
{
	struct section_end *end = &decoder->section;
	struct label name = {.shown = {"", decoder->thread_name, "", 0, NULL}, .suffixes = ""};
	struct libtrace_event thread = decoder->thread;
	int result = 0;

	end->thread_ended = get(decoder, COLUMN_VALUES);
	end->position.sequence = (uint32_t)get(decoder, COLUMN_VALUES);
	end->position.offset = (uint32_t)get(decoder, COLUMN_VALUES);
	end->position.tick_high = (uint32_t)get(decoder, COLUMN_VALUES);
	end->too_deep = (uint32_t)get(decoder, COLUMN_VALUES);
	end->cut_ns = get(decoder, COLUMN_VALUES) & TIME_MASK;
	end->last_ns = decoder->now_ns;
	for (size_t i = 0; i < decoder->open_count; i++)
		decoder->open[i].id = get(decoder, COLUMN_VALUES);
	if (decoder->malformed)
		return 0;
	if (decoder->on_section_end)
		return decoder->on_section_end(decoder, end);
	if (end->thread_ended)
		result = abandon_ranges(decoder);
	/* The sampler borrows the main thread's id, and has no name to give it. */
	if (thread.tid == decoder->trace->process.pid && !decoder->thread_name[0])
		return result;
	thread.type = LIBTRACE_THREAD;
	thread.label = &name.shown;
	thread.ts_ns = (int64_t)decoder->now_ns;
	return !result && decoder->types & LIBTRACE_THREAD ? decoder->on_event(&thread, decoder->context)
							   : result;
}

static int other_op(struct decoder *decoder, uint64_t op)
{
	uint32_t skipped;

	switch (op) {
	case OP_END_AT:
		return end_range_at(decoder);
	case OP_SECTION:
		begin_section(decoder);
		break;
	case OP_SECTION_END:
		return end_section(decoder);
	case OP_CHANNEL:
		define_channel(decoder);
		break;
	case OP_ALREADY_OPEN:
		restate_range(decoder);
		break;
	case OP_UNMATCHED:
		get_time(decoder);
		decoder->unmatched++;
		break;
	case OP_THREAD_NAME:
		name_thread(decoder);
		break;
	case OP_END:
		decoder->malformed = true;
		break;
	default:
		get_sized(decoder, COLUMN_VALUES, CHUNK_MAX_BYTES, &skipped);
	}
	return 0;
}

static int run_ops(struct decoder *decoder)
{
	const struct column_reader *ops = &decoder->columns[COLUMN_OPS];
	int result = 0;

	while (ops->at < ops->end && !result && !decoder->malformed) {
		uint64_t op = get(decoder, COLUMN_OPS);

		if (op == OP_END && decoder->open_count) {
			result = finish_range(decoder, --decoder->open_count, get_time(decoder));
		} else if (op >= OP_FIRST_LABEL || defines_label(op)) {
			struct label *label = label_for(decoder, op);

			if (label && (label->kind & RECORD_KIND_MASK) == RECORD_PUSH)
				open_range(decoder, label)->ts_ns = get_time(decoder);
			else if (label)
				result = point_event(decoder, label);
		} else {
			result = other_op(decoder, op);
		}
	}
	return result;
}

static bool split_columns(struct decoder *decoder)
{
	const struct buffer *raw = &decoder->loader.raw;
	uint32_t sizes[COLUMN_COUNT];
	size_t offset = sizeof(sizes);
	size_t edited_bytes = decoder->loader.head.edited_bytes;
	size_t most_labels;

	if (raw->size < offset)
		return false;
	memcpy(sizes, raw->bytes, sizeof(sizes));
	for (int i = 0; i < COLUMN_COUNT; offset += sizes[i++]) {
		if (sizes[i] > raw->size - offset)
			return false;
		decoder->columns[i] =
			(struct column_reader){raw->bytes + offset, raw->bytes + offset + sizes[i]};
	}
	/* Events point into these, so they cannot grow later. Pages that stay untouched cost nothing. */
	most_labels = sizes[COLUMN_VALUES] / LEAST_LABEL_VALUES + 1;
	decoder->label_count = decoder->names.size = decoder->edited.size = 0;
	return !buffer_reserve(&decoder->labels, (most_labels < LABELS_MAX ? most_labels : LABELS_MAX) *
							 sizeof(struct label)) &&
	       !buffer_reserve(&decoder->edited, edited_bytes + 1) &&
	       !buffer_reserve(&decoder->names, 3 * (sizes[COLUMN_TEXT] + edited_bytes) + most_labels);
}

int decoder_run(struct decoder *decoder, struct trace *trace, struct chunk *chunk)
{
	int result = 0;

	if (!loader_load(&decoder->loader, trace, chunk))
		return 0;
	decoder->trace = trace;
	decoder->thread = (struct libtrace_event){
		.type = LIBTRACE_RANGE, .process = &trace->process, .thread_name = decoder->thread_name};
	decoder->section = (struct section_end){0};
	decoder->open_count = 0;
	decoder->malformed = !split_columns(decoder);
	if (!decoder->malformed)
		result = run_ops(decoder);
	if (decoder->malformed)
		loader_reject(&decoder->loader, trace, chunk);
	return result;
}

struct decoder *decoder_new(struct libtrace_reader *reader)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder)
		decoder->open = malloc((OPEN_RANGES_MAX + 1) * sizeof(*decoder->open));
	if (!decoder || !decoder->open) {
		free(decoder);
		return NULL;
	}
	decoder->loader.reader = reader;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	loader_free(&decoder->loader);
	buffer_free(&decoder->labels);
	buffer_free(&decoder->edited);
	buffer_free(&decoder->names);
	free(decoder->open);
	free(decoder);
}

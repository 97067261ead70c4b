/* What the decoder's files share: the clock, labels and open ranges of the section that is being read. */
#pragma once

#include "format/columns.h"

/* Whatever a file claims, sums of two times cannot overflow. */
#define TIME_MASK ((1ULL << 61) - 1)

void channel_read(struct decoder *decoder);
/* Reads the label that `op` defines. NULL if the chunk is malformed. */
struct label *label_read(struct decoder *decoder, uint64_t op);
void thread_name_read(struct decoder *decoder);
void section_read_start(struct decoder *decoder);
void section_read_open_range(struct decoder *decoder);
int section_read_end(struct decoder *decoder);
int sized_read(struct decoder *decoder, bool has_time);
int records_read(struct decoder *decoder);

static inline uint8_t event_flags_of(uint64_t record_flags)
{
	return (record_flags & RECORD_CUT ? LIBTRACE_CUT : 0) |
	       (record_flags & RECORD_TRUNCATED ? LIBTRACE_TRUNCATED : 0) |
	       (record_flags & (RECORD_FORWARDED | END_WITHDRAWN) ? LIBTRACE_FORWARDED : 0) |
	       (record_flags & END_FOLDED ? LIBTRACE_FOLDED : 0);
}

static ALWAYS_INLINE int64_t get_time(struct decoder *decoder)
{
	decoder->now_ns = (decoder->now_ns + get(decoder, COLUMN_TIMES)) & TIME_MASK;
	return (int64_t)decoder->now_ns;
}

static ALWAYS_INLINE int deliver(struct decoder *decoder, const struct libtrace_event *event)
{
	if (!(decoder->types & event->type) || decoder->malformed || !event_is_kept(decoder->times, event))
		return 0;
	return decoder->on_event(event, decoder->context);
}

static inline void set_depth(const struct decoder *decoder, struct libtrace_event *event, size_t depth)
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

static ALWAYS_INLINE struct label *label_for(struct decoder *decoder, uint64_t op)
{
	if (op - OP_FIRST_LABEL < decoder->label_count)
		return (struct label *)decoder->labels.bytes + (op - OP_FIRST_LABEL);
	return label_read(decoder, op);
}

static ALWAYS_INLINE void start_event(struct decoder *decoder, struct libtrace_event *event,
				      struct label *label)
{
	*event = decoder->thread;
	event->label = &label->shown;
	event->flags = label->flags;
	set_depth(decoder, event, decoder->open_count);
	if (label->kind & RECORD_HAS_ARGS)
		event->encoded_args[0] =
			get_sized(decoder, COLUMN_VALUES, ARGS_MAX_BYTES, &event->encoded_sizes[0]);
}

static ALWAYS_INLINE struct libtrace_event *begin_range(struct decoder *decoder, struct label *label)
{
	struct libtrace_event *range = &decoder->open[decoder->open_count];

	start_event(decoder, range, label);
	if (decoder->open_count < OPEN_RANGES_MAX)
		decoder->open_count++;
	else
		decoder->malformed = true;
	return range;
}

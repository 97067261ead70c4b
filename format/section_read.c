/* Reads the two ends of a section, and its restated open ranges, as section_write.c writes them. */
#include "common/utf8.h"
#include "format/decoding.h"

void thread_name_read(struct decoder *decoder)
{
	uint32_t size;

	decoder->section.raw_name = get_sized(decoder, COLUMN_TEXT, THREAD_NAME_BYTES - 1, &size);
	decoder->section.raw_name_bytes = size;
	utf8_repair(decoder->thread_name, decoder->section.raw_name, size);
}

void section_read_start(struct decoder *decoder)
{
	decoder->thread.thread = (uint32_t)get(decoder, COLUMN_VALUES);
	decoder->thread.tid = (uint32_t)get(decoder, COLUMN_VALUES);
	decoder->now_ns = get(decoder, COLUMN_VALUES) & TIME_MASK;
	decoder->thread.chunk_ns = (int64_t)decoder->now_ns;
	decoder->open_count = 0;
	thread_name_read(decoder);
}

void section_read_open_range(struct decoder *decoder)
{
	uint64_t age_ns = get_below(decoder, decoder->now_ns + 1);
	uint64_t child_ns = get(decoder, COLUMN_VALUES);
	struct libtrace_event *range;
	struct label *label;
	uint64_t op;

	while ((op = get(decoder, COLUMN_OPS)) == OP_CHANNEL)
		channel_read(decoder);
	label = label_for(decoder, op);
	decoder->malformed |= label && (label->kind & RECORD_KIND_MASK) != RECORD_PUSH;
	if (!label || decoder->malformed)
		return;
	range = begin_range(decoder, label);
	range->ts_ns = (int64_t)(decoder->now_ns - age_ns);
	range->self_ns = (int64_t)child_ns;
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
				      cut_ns ? (int64_t)cut_ns : decoder->process->last_ns);
	}
	return result;
}

int section_read_end(struct decoder *decoder)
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
		return decoder->on_section_end(decoder);
	if (end->thread_ended)
		result = abandon_ranges(decoder);
	/* The process's counters borrow the main thread's id, and have no name to give it. */
	if (thread.tid == decoder->process->pid && !decoder->thread_name[0])
		return result;
	thread.type = LIBTRACE_THREAD;
	thread.label = &name.shown;
	thread.ts_ns = (int64_t)decoder->now_ns;
	return !result && decoder->types & LIBTRACE_THREAD ? decoder->on_event(&thread, decoder->context)
							   : result;
}

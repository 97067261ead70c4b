/* Turns one event chunk into events. A chunk needs nothing from any other, bar the halves of async ranges. */
#pragma once

#include "analysis/reader/label.h"
#include "analysis/reader/loader.h"

/* Where a thread stood at the end of a section. Its open ranges are in the decoder. */
struct section_end {
	bool thread_ended;
	struct ring_position position;
	uint32_t too_deep;
	uint64_t last_ns;
	uint64_t cut_ns; /* since when its records are missing, or 0 */
	const uint8_t *raw_name;
	size_t raw_name_bytes;
};

struct column_reader {
	const uint8_t *at;
	const uint8_t *end;
};

struct decoder {
	/* Set by the user. Each callback may be NULL. */
	struct loader loader;
	unsigned types;
	libtrace_handler on_event;
	void *context;
	struct async_matcher *matcher;
	int (*on_section_end)(const struct decoder *decoder, const struct section_end *end);

	/* While a callback runs: the thread, and its open ranges. Their `id` is their depth within their
	 * channel. */
	struct libtrace_event thread;
	struct libtrace_event *open;
	size_t open_count;
	struct channel_info channels[CHANNEL_LIMIT];

	struct trace *trace;
	struct column_reader columns[COLUMN_COUNT];
	bool malformed;
	uint64_t now_ns;
	uint64_t unmatched;
	struct section_end section;
	struct buffer labels;
	size_t label_count;
	struct buffer edited; /* the names that edits give */
	struct buffer names;  /* all names, as UTF-8 */
	char thread_name[3 * THREAD_NAME_BYTES + 1];
	char sources[CHANNEL_LIMIT][3 * sizeof(struct channel_info)];
};

struct decoder *decoder_new(struct libtrace_reader *reader);
void decoder_free(struct decoder *decoder);
/* Returns what a callback did, if not 0. Damage is counted, and is no error. */
int decoder_run(struct decoder *decoder, struct trace *trace, struct chunk *chunk);

/* Whether the filters let the event through. */
static inline bool event_is_kept(const struct trace *trace, const struct libtrace_event *event)
{
	return label_of(event)->kept && event->ts_ns <= trace->to_ns &&
	       event->ts_ns + event->dur_ns >= trace->from_ns;
}

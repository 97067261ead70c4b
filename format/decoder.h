/*
 * Turns one event chunk into events, and trusts no byte of it. Only the offline side links this.
 *
 * A chunk needs nothing from any other, so each thread may have a decoder of its own. The exception is an
 * async range, whose two ends may lie in different chunks: the decoder hands them over one by one, and its
 * owner joins them. The owner also says what each label is called, and whether its events are wanted.
 */
#pragma once

#include "format/frame.h"
#include "format/ring.h"
#include "format/sized.h"

/* What lies behind an event's `label`. */
struct label {
	struct libtrace_label shown;
	uint8_t kind; /* an enum record_kind with its flags */
	uint8_t channel;
	uint8_t flags;     /* enum libtrace_flag */
	bool kept;         /* its events are wanted */
	bool passes;       /* the owner's: they pass its filters, which is less if it wants all */
	bool is_scope;     /* what lies inside its ranges is wanted */
	uint16_t imported; /* the owner's: the number of its category, if an importer gave it one */
	uint32_t raw_bytes;
	const uint8_t *raw;   /* the name as it was recorded */
	const char *suffixes; /* PyTorch's, from just after the first comma; else empty */
	const void *skipped;  /* the owner's: which of its ranges are not wanted */
};

/* What lies behind an event of the type LIBTRACE_LINK_END. */
struct link_end_event {
	struct libtrace_event event;
	struct libtrace_link_end end;
};

struct time_filter {
	int64_t from_ns;
	int64_t to_ns;
};

/* Where a thread stood at the end of a section. */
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

/* It starts zeroed, up to `open`. */
struct decoder {
	/* Set by the owner. */
	const struct libtrace_process *process;
	const struct time_filter *times;
	/* Fills in what is wanted, `suffixes`, and all that is shown but site and source. It may change
	 * `name`. */
	void (*on_label)(struct label *label, char *name, unsigned category, void *owner);
	libtrace_handler on_async_end;
	void *owner;

	/* Set by whoever wants the events. With on_section_end(), no thread or abandoned range is given. */
	unsigned types;
	libtrace_handler on_event;
	int (*on_section_end)(const struct decoder *decoder);
	void *context;

	const struct chunk_head *head;
	struct column_reader columns[COLUMN_COUNT];
	bool malformed;
	uint64_t now_ns;
	uint64_t unmatched;           /* pops without a push, over all chunks */
	struct libtrace_event thread; /* what all events of this section share */
	struct section_end section;
	struct buffer labels;
	size_t label_count;
	struct buffer edited; /* the names that edits give */
	struct buffer names;  /* all names, as UTF-8 */
	char thread_name[3 * THREAD_NAME_BYTES + 1];
	struct channel_info channels[CHANNEL_LIMIT];
	char sources[CHANNEL_LIMIT][3 * sizeof(struct channel_info)];
	/* Zeroed for each chunk, if ends of links are wanted. */
	struct link_history link_history;
	struct label link_labels[CHANNEL_LIMIT];
	/* Megabytes, but untouched until used. At a section's end, `id` is a range's depth in its channel. */
	size_t open_count;
	struct libtrace_event open[OPEN_RANGES_MAX + 1];
};

void decoder_free(struct decoder *decoder);
/* Stops at the first callback that gives other than 0, and returns that. Damage sets `malformed`. */
int decoder_read_chunk(struct decoder *decoder, const struct chunk_head *head, const uint8_t *raw);

static inline const struct label *label_of(const struct libtrace_event *event)
{
	return (const struct label *)event->label;
}

static inline bool event_is_kept(const struct time_filter *times, const struct libtrace_event *event)
{
	return label_of(event)->kept && event->ts_ns <= times->to_ns &&
	       event->ts_ns + event->dur_ns >= times->from_ns;
}

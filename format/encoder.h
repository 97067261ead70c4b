/*
 * Turns ring records into event chunks. The collector runs it as the program goes, and the reader on
 * leftover rings, so it trusts no record.
 *
 * A chunk is a series of sections, each a stretch of one thread. A section first restates the thread's
 * open ranges, which is what lets every chunk be read alone.
 */
#pragma once

#include "format/frame.h"
#include "format/record.h"
#include "format/sized.h"

/* What the encoder keeps of a thread from one section to the next. */
struct thread_state {
	uint32_t serial;
	uint32_t tid;
	struct ring_position position;
	uint32_t too_deep; /* open ranges past OPEN_RANGES_MAX, which count as dropped */
	uint64_t last_ns;
	uint64_t unrecorded_tick;  /* since when its records are missing, or 0 */
	struct buffer open_ranges; /* each a struct carried_range and its push record, outermost first */
	char name[THREAD_NAME_BYTES];
};

struct carried_range {
	uint64_t start_ns;
	uint64_t child_ns;
};

struct open_range {
	const uint8_t *record;
	uint64_t start_ns;
	uint64_t child_ns;
	/* Its pop's first four bytes, with the depth that it has now. The kind is no pop's unless the fast
	 * loop can take it. */
	uint32_t plain_pop;
};

enum {
	FOLDS_MAX = 4,
	FOLDED_PUSH_MAX_BYTES = 128
};

/* Failed polls that have yet to be written. */
struct fold {
	struct record push;
	uint64_t count;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t total_ns;
};

/* Whom the encoder tells of what it meets. `record` is the one with the name; any function may be NULL. */
struct encoder_watch {
	void *context;
	uint64_t slow_ns; /* a range that lasts longer is slow; UINT64_MAX without `on_slow_range` */
	void (*on_slow_range)(void *context, const uint8_t *record, uint64_t start_ns, uint64_t end_ns);
	void (*on_async_end)(void *context, const uint8_t *record, uint64_t id, uint64_t ns);
	void (*on_label)(void *context, const uint8_t *record); /* once or more in a chunk */
};

struct encoder {
	struct encoder_watch watch;
	const struct channel_info *channels;
	struct tick_scale scale;
	struct chunk_head head; /* of the chunk being built */
	uint64_t dropped;       /* records that the encoder could not take */
	bool keeps_times;       /* an importer's: a tick is a time, which may repeat or go back */
	bool failed;            /* out of memory: this chunk is lost */
	struct buffer columns[COLUMN_COUNT];
	struct buffer labels; /* a hash table of those that this chunk has defined */
	struct buffer shapes; /* another, of the latest label for each shape of name */
	struct buffer names;  /* each label's site and size, and its name */
	uint32_t label_count;
	uint64_t generation;
	bool channel_defined[CHANNEL_LIMIT];
	struct buffer open; /* the current section's struct open_range */
	size_t open_count;
	struct buffer raw;
	struct buffer lz4_state;
	struct record held_push; /* it may begin another poll; none without `bytes` */
	size_t fold_count;
	struct fold folds[FOLDS_MAX];
	bool has_link_history; /* zeroed for this chunk */
	struct link_history link_history;
};

void encoder_init(struct encoder *encoder, const struct channel_info *channels);
void encoder_free(struct encoder *encoder);
void encoder_set_clock(struct encoder *encoder, const struct clock_line *line);

void encoder_begin_section(struct encoder *encoder, struct thread_state *thread);
/*
 * Takes the records of `block` from the thread's position up to offset `end`, and advances the position.
 * They must stay in place until the section ends. -EBADMSG if one is malformed: the rest are skipped.
 */
int encoder_add_records(struct encoder *encoder, struct thread_state *thread, const void *block,
			uint32_t end);
void encoder_end_section(struct encoder *encoder, struct thread_state *thread, bool thread_ended);

size_t encoder_size(const struct encoder *encoder);
/* Appends the chunk to `out` and starts the next. The caller fills in the head's identity beforehand. */
int encoder_finish_chunk(struct encoder *encoder, struct buffer *out);

/* Appends to a list of open ranges, such as `thread_state.open_ranges`. */
int carried_range_append(struct buffer *list, struct carried_range times, struct record push);

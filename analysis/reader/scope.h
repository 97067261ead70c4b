/*
 * The filters `in` and `skip`, which depend on other events than the one that is judged.
 *
 * A chunk shows which pushed ranges lie around an event. All else is surveyed when the reader opens: when
 * the async ranges of that name held their threads, which inferences lie inside, and the start of each
 * name's last skipped range. So chunks can still be read alone and in any order.
 */
#pragma once

#include "format/decoder.h"

struct scope;
struct trace;

/* How many of a section's open ranges are known not to have the name. Zero it for each chunk. */
struct enclosure {
	uint32_t thread;
	size_t clear_count;
	int64_t clear_until_ns; /* the start of the last of them */
};

/* Once the processes have their indexes. */
int scopes_survey(struct libtrace_reader *reader);
void scopes_free(struct scope *scopes, size_t count);

/* Fills in `label->skipped`. */
void scope_look_up(const struct trace *trace, struct label *label);
/* Whether one of the decoder's outermost `depth` open ranges has the name that `in` gives. */
bool scope_encloses(struct enclosure *enclosure, const struct decoder *decoder, size_t depth);
bool scope_keeps(const struct trace *trace, const struct libtrace_event *event, bool is_enclosed);

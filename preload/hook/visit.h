/*
 * A visit is a call into a real library, recorded as a range on the caller's thread.
 *
 * Where an API's libraries are layered, one call of the program's is seen again at each layer. The thread
 * therefore notes which library it is in, and what one library calls in another is flagged as forwarded.
 */
#pragma once

#include "preload/hook/library.h"
#include "preload/record/event.h"

struct visit {
	struct library *outer; /* what the thread's state was, to be put back */
	bool outer_forwarding;
	bool layered;
	uint8_t channel;
};

static ALWAYS_INLINE struct visit visit_begin(struct library *library, const void *site, const char *name,
					      bool layered)
{
	struct visit visit = {this_thread.serving, this_thread.forwarding, layered, library_channel(library)};

	if (layered && UNLIKELY(visit.outer) && library_channel(visit.outer) != visit.channel)
		this_thread.forwarding = true;
	if (layered)
		this_thread.serving = library;
	event_record_inline(&(struct entry){
		.kind = RECORD_PUSH | (layered && this_thread.forwarding ? RECORD_FORWARDED : 0),
		.channel = visit.channel,
		.site = site,
		.name = name,
		.name_bytes = strlen(name)});
	return visit;
}

static ALWAYS_INLINE void visit_end(struct visit visit, const struct arg *args, size_t count)
{
	const struct entry entry = {.kind = count ? RECORD_POP_ARGS : RECORD_POP,
				    .channel = visit.channel,
				    .args = args,
				    .arg_count = count};

	if (count <= INLINE_ARGS_MAX)
		event_record_inline(&entry);
	else
		event_record(&entry);
	if (visit.layered) {
		this_thread.serving = visit.outer;
		this_thread.forwarding = visit.outer_forwarding;
	}
}

#define VISIT_END(visit, ...)                     \
	const struct arg args_[] = {__VA_ARGS__}; \
	visit_end(visit, args_, COUNT_OF(args_))

/*
 * A visit is a call into a real library, recorded as a range on the caller's thread.
 *
 * Where an API's libraries are layered, one call of the program's is seen again at each layer. The thread
 * therefore notes which library it is in, and what one library calls in another is flagged as forwarded.
 *
 * An exception or a cancellation that unwinds through a wrapper ends its visit: see unwind.c.
 */
#pragma once

#include "preload/hook/library.h"
#include "preload/record/event.h"

struct visit {
	struct library *outer; /* what the thread's state was, to be put back */
	bool outer_forwarding;
	bool layered;
	uint8_t channel;
	uint32_t level; /* how many visits were open around it */
};

enum {
	/* Deeper visits share the last place. So deep, they are a recursion, and alike. */
	VISITS_KEPT = 8
};

/* Copies, because a longjmp would leave a pointer into a wrapper's frame dangling. */
extern __thread struct open_visits {
	uint32_t count;
	struct visit kept[VISITS_KEPT];
} open_visits __attribute__((tls_model("initial-exec"), visibility("hidden")));

static ALWAYS_INLINE struct visit *visit_kept_at(uint32_t level)
{
	return &open_visits.kept[level < VISITS_KEPT ? level : VISITS_KEPT - 1];
}

static ALWAYS_INLINE struct visit visit_begin(struct library *library, const void *site, const char *name,
					      bool layered)
{
	struct visit visit = {this_thread.serving, this_thread.forwarding, layered, library_channel(library),
			      open_visits.count};

	/* Names the personality routine of the function that this is inlined in, as a 32-bit offset. */
	__asm__ volatile(".cfi_personality 0x1b, visit_personality");
	open_visits.count = visit.level + 1;
	/* Around the outermost there is nothing to put back. */
	if (LIKELY(!visit.level))
		open_visits.kept[0].channel = visit.channel;
	else
		*visit_kept_at(visit.level) = visit;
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
	open_visits.count = visit.level;
	if (visit.layered) {
		this_thread.serving = visit.outer;
		this_thread.forwarding = visit.outer_forwarding;
	}
}

#define VISIT_END(visit, ...)                     \
	const struct arg args_[] = {__VA_ARGS__}; \
	visit_end(visit, args_, COUNT_OF(args_))

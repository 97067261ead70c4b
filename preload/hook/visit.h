/*
 * A visit is a call into a real library, recorded as a range on the caller's thread.
 *
 * Where an API's libraries are layered, one call of the program's is seen again at each layer. The thread
 * therefore notes which library it is in, and what one library calls in another is flagged as forwarded.
 *
 * A wrapper need not return: unwind.c ends the visits that an exception, a cancellation or a longjmp skips.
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

/* Where a wrapper keeps its return address, and the low half of that. */
struct return_slot {
	const uint32_t *at;
	uint32_t address;
};

/* Copies, because a longjmp would leave a pointer into a wrapper's frame dangling. */
extern THREAD_LOCAL struct open_visits {
	uint32_t count;
	struct visit kept[VISITS_KEPT];
	struct return_slot slots[VISITS_KEPT];
} open_visits __attribute__((visibility("hidden")));

#ifdef __x86_64__
#define RETURN_SLOT ((const uint32_t *)__builtin_dwarf_cfa() - 2)
#else
#define RETURN_SLOT ((const uint32_t *)__builtin_frame_address(0) + 2)
#endif

/* Adds a visit where others are open, once it has ended those whose wrappers are gone from the stack. */
struct visit visit_add_nested(const uint32_t *slot, uint8_t channel, bool layered);
/* Ends the visits that were skipped inside this one. False if it has been ended itself. */
bool visit_try_uncover(uint32_t level);

/* Whether a wrapper of this channel is further up the thread's stack. `slot` is RETURN_SLOT. */
bool visit_is_open(const uint32_t *slot, uint8_t channel);

/* A call that a library makes while it serves one of the same API is forwarded unrecorded. */
#define VISIT_IS_NESTED(channel) (UNLIKELY(open_visits.count) && visit_is_open(RETURN_SLOT, channel))

/* Names the personality routine of the function that this is in, as a 32-bit offset. */
#define VISIT_FRAME() __asm__ volatile(".cfi_personality 0x1b, visit_personality")

/* On behalf of a wrapper that has VISIT_FRAME(), and whose RETURN_SLOT this is. */
static ALWAYS_INLINE struct visit visit_enter_at(const uint32_t *slot, uint8_t channel, bool layered)
{
	if (UNLIKELY(open_visits.count))
		return visit_add_nested(slot, channel, layered);
	/* Around the outermost there is nothing to put back. */
	open_visits.slots[0] = (struct return_slot){slot, *slot};
	/* Pairs with visit_add_nested() in a signal handler. */
	atomic_signal_fence(memory_order_release);
	open_visits.count = 1;
	open_visits.kept[0].channel = channel;
	return (struct visit){.layered = layered, .channel = channel};
}

/* For a wrapper that records the push and the pop by itself, between this and visit_leave(). */
static ALWAYS_INLINE struct visit visit_enter(uint8_t channel, bool layered)
{
	VISIT_FRAME();
	return visit_enter_at(RETURN_SLOT, channel, layered);
}

/* False if the visit has been ended already, so that its pop must not be recorded. */
static ALWAYS_INLINE bool visit_is_innermost(struct visit visit)
{
	return LIKELY(open_visits.count - 1 == visit.level) || visit_try_uncover(visit.level);
}

static ALWAYS_INLINE void visit_leave(struct visit visit)
{
	open_visits.count = visit.level;
	if (visit.layered) {
		this_thread.serving = visit.outer;
		this_thread.forwarding = visit.outer_forwarding;
	}
}

static ALWAYS_INLINE struct visit visit_begin(struct library *library, const void *site, const char *name,
					      bool layered)
{
	struct visit visit = visit_enter(library_channel(library), layered);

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

	if (!visit_is_innermost(visit))
		return;
	if (count <= INLINE_ARGS_MAX)
		event_record_inline(&entry);
	else
		event_record(&entry);
	visit_leave(visit);
}

#define VISIT_END(visit, ...)                     \
	const struct arg args_[] = {__VA_ARGS__}; \
	visit_end(visit, args_, COUNT_OF(args_))

#include "preload/api/host/frames.h"

#include "preload/api/host/try_blocks.h"
#include "preload/record/event.h"

enum {
	PROLOGUE_MAX_BYTES = 128,
	/* Closer than this, two frames are on one stack: no coroutine's or signal handler's is smaller. */
	SAME_STACK_WORDS = 4096 / 8,
	/* What a call may put between its return address and its caller's frame. */
	STACK_ARGUMENT_WORDS = 256 / 8,
	KNOWN_OFFSETS = 256
};

/* Innermost last. The stack grows down, so their `sp` falls. */
struct frames {
	const struct frame *at;
	size_t count;
};

/* The fast path loads whole vectors. */
static _Alignas(SHORT_NAME_BYTES) const char no_name[SHORT_NAME_BYTES];

/* The low half of a hook's site, and above it how far its return address lay. It spares large frames a
 * search. */
static _Atomic uint64_t known_offsets[KNOWN_OFFSETS];

static struct frames frames_of(const struct producer *self)
{
	const struct buffer *list = &self->ring.lists[LIST_FRAMES];

	return (struct frames){(const struct frame *)list->bytes, list->size / sizeof(struct frame)};
}

/* It reads the program's frames. Only the low half counts, since AArch64 may sign the rest. */
__attribute__((no_sanitize("address", "thread"))) static const uintptr_t *
find_address(const uintptr_t *from, const uintptr_t *end, const void *address)
{
	for (; from < end; from++)
		if ((uint32_t)*from == (uint32_t)(uintptr_t)address)
			return from;
	return NULL;
}

/*
 * Where the function keeps its return address, if that is below `end`. The search cannot leave the function's
 * own frame, whichever stack `end` is on. A stale copy may give too low a place, which keeps a range open for
 * longer.
 */
static const uintptr_t *return_slot(const struct frame *entered, const uintptr_t *end)
{
	uint32_t site = (uint32_t)(uintptr_t)entered->hook_site;
	_Atomic uint64_t *known = &known_offsets[(site ^ site >> 8) % KNOWN_OFFSETS];
	uint64_t offset = atomic_load_explicit(known, memory_order_relaxed);
	const uintptr_t *slot = entered->sp + (offset >> 32);

	if ((uint32_t)offset == site && slot < end && find_address(slot, slot + 1, entered->caller))
		return slot;
	slot = find_address(entered->sp, end, entered->caller);
	if (slot && slot - entered->sp > STACK_ARGUMENT_WORDS)
		atomic_store_explicit(known, (uint64_t)(slot - entered->sp) << 32 | site,
				      memory_order_relaxed);
	return slot;
}

/*
 * Whether it may have been inlined into the innermost frame. If so, `*repeated` is the index of a function
 * that the same hook has already entered in that frame, or else the count.
 */
static bool may_be_inlined(struct frames open, const struct frame *entered, size_t *repeated)
{
	const struct frame *top = &open.at[open.count - 1];
	uintptr_t start = (uintptr_t)entered->function;
	uintptr_t site = (uintptr_t)entered->hook_site;
	/* One call site may call many functions, through a pointer. Their hooks lie in their own prologues.
	 */
	bool in_own_prologue = site - start < PROLOGUE_MAX_BYTES;

	if (top->caller != entered->caller)
		return false;
	*repeated = open.count;
	for (size_t i = open.count; i > 0 && open.at[i - 1].sp == top->sp; i--) {
		uintptr_t other_site = (uintptr_t)open.at[i - 1].hook_site;

		if (other_site == site && open.at[i - 1].function == entered->function)
			*repeated = i - 1;
		if (start < other_site && other_site < site)
			in_own_prologue = false;
	}
	return !in_own_prologue;
}

/* Whether the call took the place of the frames from `live` on, rather than being on another stack. */
static bool replaces(struct frames all, size_t live, const struct frame *entered, const uintptr_t *slot)
{
	const struct frame *outermost = &all.at[live];

	if (entered->sp < outermost->sp + SAME_STACK_WORDS)
		return true;
	return live && outermost[-1].sp - slot < STACK_ARGUMENT_WORDS &&
	       !find_address(slot + 1, outermost[-1].sp, outermost->caller);
}

/* How many frames are still there. An inlined function gets the `sp` of the one around it. */
static size_t live_at_entry(struct frames all, struct frame *entered)
{
	struct frames open = all;
	const uintptr_t *slot = NULL;
	size_t repeated;

	/* Whoever calls the hooks by hand may know no caller. */
	if (!entered->caller)
		return all.count;
	while (open.count && open.at[open.count - 1].sp < entered->sp)
		open.count--;
	if (open.count && may_be_inlined(open, entered, &repeated) &&
	    (repeated == open.count || !return_slot(entered, open.at[open.count - 1].sp))) {
		entered->sp = open.at[open.count - 1].sp;
		return repeated;
	}
	while (open.count && !(slot = return_slot(entered, open.at[open.count - 1].sp)))
		open.count--;
	return open.count == all.count || replaces(all, open.count, entered, slot) ? open.count : all.count;
}

/* The index of the function's frame, or else the count. Under recursion, only the stack tells which it is. */
static size_t find_left(struct frames open, const struct frame *left)
{
	size_t found = open.count;
	size_t i = open.count;

	/* As a tail call, the hook runs when the function's frame is gone too. */
	for (; i > 0 && open.at[i - 1].sp < left->sp; i--)
		if (open.at[i - 1].function == left->function &&
		    (open.at[i - 1].caller == left->caller || i == open.count))
			found = i - 1;
	if (found < open.count && left->hook_site == left->caller)
		return found;
	/* A compiler may inline a function's beginning alone, and its two hooks then know different callers.
	 */
	for (; i > 0; i--)
		if (open.at[i - 1].function == left->function)
			return i - 1;
	return found;
}

/* A function that calls setjmp is never inlined, so those that were inlined into its frame are gone too. */
static size_t live_after_jump(struct frames open, const uintptr_t *sp)
{
	const uintptr_t *here = __builtin_frame_address(0);
	size_t live = open.count;

	for (size_t i = open.count; i > 0; i--) {
		const uintptr_t *frame = open.at[i - 1].sp;

		if (frame <= sp)
			live = frame < sp ? i - 1 : i;
		/* Read on through a signal handler's stack, which may lie above the one that it jumps to. */
		else if (here < sp || frame < here)
			break;
	}
	return live;
}

static size_t live_at_catch(struct frames open, const uintptr_t *sp, const void *exception,
			    const void *catch_site)
{
	size_t first;

	while (open.count && open.at[open.count - 1].sp < sp)
		open.count--;
	for (first = open.count; first && open.at[first - 1].sp == sp;)
		first--;
	return first == open.count ? first
				   : first + try_block_survivors(open.at + first, open.count - first,
								 exception, catch_site);
}

/* Forgets the frames from `index` on. Returns how many ranges they have open. */
static uint32_t forget_from(struct producer *self, size_t index)
{
	struct frames open = frames_of(self);
	uint32_t depth = channel_depth(&self->channels[CATEGORY_HOST]);

	if (index == open.count)
		return 0;
	self->ring.lists[LIST_FRAMES].size = index * sizeof(struct frame);
	return depth > open.at[index].depth ? depth - open.at[index].depth : 0;
}

/* `late` if we did not see the jump: the functions were left at some time since the last hook. */
static NOINLINE void end_unwound(uint32_t count, bool late)
{
	const struct arg args[] = {arg_bool("unwound", true), arg_bool("late", true)};

	while (count--)
		event_record(&(struct entry){.kind = RECORD_POP_ARGS,
					     .channel = CATEGORY_HOST,
					     .args = args,
					     .arg_count = 1 + late});
}

/* Ends all frames but the first `live`, and leaves the thread idle. */
static ALWAYS_INLINE void keep_only(struct producer *self, size_t live, bool late)
{
	uint32_t gone = forget_from(self, live);

	thread_set_idle(self);
	if (UNLIKELY(gone))
		end_unwound(gone, late);
}

static void remember(struct frame *entered)
{
	struct producer *self = thread_try_enter();
	struct frame *place;

	if (!self)
		return;
	entered->depth = channel_depth(&self->channels[CATEGORY_HOST]) - 1;
	place = producer_list_add(self, LIST_FRAMES, sizeof(*entered));
	if (place)
		*place = *entered;
	thread_set_idle(self);
}

void frames_enter(struct frame *entered)
{
	struct producer *self = thread_try_enter();

	if (self)
		keep_only(self, live_at_entry(frames_of(self), entered), true);
	if (!event_try_push(CATEGORY_HOST, entered->function, no_name))
		event_push(CATEGORY_HOST, entered->function, no_name);
	remember(entered);
}

void frames_jump(const uintptr_t *sp)
{
	struct producer *self = thread_try_enter();

	if (self)
		keep_only(self, live_after_jump(frames_of(self), sp), false);
}

void frames_catch(const uintptr_t *sp, const void *exception, const void *catch_site)
{
	struct producer *self = thread_try_enter();

	if (self)
		keep_only(self, live_at_catch(frames_of(self), sp, exception, catch_site), false);
}

void frames_leave(const struct frame *left)
{
	struct producer *self = thread_try_enter();
	uint32_t ended = 1;

	if (self) {
		ended = forget_from(self, find_left(frames_of(self), left));
		thread_set_idle(self);
	}
	if (UNLIKELY(ended > 1))
		end_unwound(ended - 1, true);
	if (UNLIKELY(!ended))
		event_record_surplus(CATEGORY_HOST, left->function, NULL);
	else if (!event_try_pop(CATEGORY_HOST))
		event_pop_at(CATEGORY_HOST, left->function);
}

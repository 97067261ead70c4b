/*
 * Ends the visit of a wrapper that an exception or a cancellation unwinds through, or that a longjmp skips.
 *
 * A compiler's cleanups call into the unwinder, which the program may load late, keep local or link
 * statically. An unwinder also calls each frame's personality routine, though, and this one needs nothing
 * from it: it finds the visit in the thread's own list, and lets the frame go.
 *
 * Nothing tells of a longjmp. The thread's next wrapper finds the skipped ones gone from the stack.
 */
#include "preload/hook/visit.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum {
	/* Closer than this, two frames are on one stack. */
	SAME_STACK_BYTES = 4096
};

THREAD_LOCAL struct open_visits open_visits;

static size_t place_of(uint32_t level)
{
	return level < VISITS_KEPT ? level : VISITS_KEPT - 1;
}

static void end_innermost(bool late)
{
	const struct arg args[] = {arg_bool("unwound", true), arg_bool("late", true)};
	struct visit visit = open_visits.kept[place_of(open_visits.count - 1)];

	visit.level = open_visits.count - 1;
	visit.layered = true; /* putting the state back suits any visit */
	visit_end(visit, args, 1 + late);
}

/* Only VISIT_FRAME()'s assembly names it. */
__attribute__((used)) _Unwind_Reason_Code visit_personality(int version, _Unwind_Action actions)
{
	if (actions & _UA_CLEANUP_PHASE && open_visits.count)
		end_innermost(false);
	return _URC_CONTINUE_UNWIND;
}

static void keep_only(uint32_t count)
{
	while (open_visits.count > count)
		end_innermost(true);
}

bool visit_try_uncover(uint32_t level)
{
	keep_only(level + 1);
	return open_visits.count > level;
}

/* A handler's own stack may lie above that of the call which it has interrupted. */
static bool is_interrupted(const uint32_t *slot)
{
	stack_t own;
	KEEP_ERRNO();

	return !syscall(SYS_sigaltstack, NULL, &own) && own.ss_flags & SS_ONSTACK &&
	       (uintptr_t)slot - (uintptr_t)own.ss_sp >= own.ss_size;
}

/* `here` is the slot of the wrapper that asks. The stack grows down. */
__attribute__((no_sanitize("address", "thread"))) static bool is_gone(struct return_slot slot,
								      const uint32_t *here)
{
	if (slot.at <= here)
		return !is_interrupted(slot.at);
	if ((uintptr_t)slot.at - (uintptr_t)here < SAME_STACK_BYTES)
		return *slot.at != slot.address;
	KEEP_ERRNO();
	/* It may lie on a stack that has been freed, so the kernel compares it. No waiter is moved. */
	return syscall(SYS_futex, slot.at, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, slot.at, slot.address) &&
	       (errno == EAGAIN || errno == EFAULT);
}

static void end_skipped(const uint32_t *slot)
{
	for (uint32_t level = 0; level < open_visits.count && level < VISITS_KEPT - 1; level++)
		if (is_gone(open_visits.slots[level], slot))
			keep_only(level);
}

static bool has_channel(uint8_t channel)
{
	for (uint32_t level = 0; level < open_visits.count && level < VISITS_KEPT; level++)
		if (open_visits.kept[level].channel == channel)
			return true;
	return false;
}

bool visit_is_open(const uint32_t *slot, uint8_t channel)
{
	if (!has_channel(channel))
		return false;
	end_skipped(slot);
	return has_channel(channel);
}

__attribute__((no_sanitize("address", "thread"))) struct visit visit_add_nested(const uint32_t *slot,
										uint8_t channel, bool layered)
{
	struct visit visit;

	end_skipped(slot);
	visit = (struct visit){this_thread.serving, this_thread.forwarding, layered, channel,
			       open_visits.count};
	open_visits.slots[place_of(visit.level)] = (struct return_slot){slot, *slot};
	/* Pairs with end_skipped(), in a signal handler. */
	atomic_signal_fence(memory_order_release);
	open_visits.count = visit.level + 1;
	open_visits.kept[place_of(visit.level)] = visit;
	if (layered && visit.outer && library_channel(visit.outer) != channel)
		this_thread.forwarding = true;
	return visit;
}

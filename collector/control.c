#include "collector/control.h"

#include "collector/drain.h"
#include "format/control.h"
#include "runtime/capture.h"

static bool is_later(uint32_t ticket, uint32_t other)
{
	return (int32_t)(ticket - other) > 0;
}

/* The word's ticket if it is one that we have not carried out, else 0. */
static uint32_t take(enum control_word word)
{
	_Atomic uint32_t *control = capture.page->control;

	/* Pairs with the caller's store. */
	return atomic_load_explicit(&control[word], memory_order_relaxed) ? atomic_exchange(&control[word], 0)
									  : 0;
}

static uint32_t latest(uint32_t a, uint32_t b)
{
	return !b || (a && is_later(a, b)) ? a : b;
}

void control_answer(void)
{
	_Atomic uint32_t *answered = &capture.page->control[CONTROL_ANSWERED];
	uint32_t pause = take(CONTROL_PAUSE);
	uint32_t steering = latest(pause, take(CONTROL_RESUME));
	uint32_t snapshot = take(CONTROL_SNAPSHOT);

	if (!steering && !snapshot)
		return;
	if (steering)
		window_command(steering == pause);
	drain_here(snapshot ? DRAIN_SNAPSHOT : DRAIN_ROUTINE);
	atomic_store(answered, latest(atomic_load(answered), latest(steering, snapshot)));
	futex_wake_all(answered);
}

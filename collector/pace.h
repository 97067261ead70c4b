/*
 * When to drain unasked. In a virtual machine, waking the collector costs a thread tens of microseconds, so
 * at a steady rate the collector comes a little before it would be called.
 */
#pragma once

#include "format/clock.h"

#define PACE_NONE UINT64_MAX
/* Timers are too coarse for less, and an idle core has had no time to fall asleep. */
#define PACE_SHORTEST_NS (0.5 * NS_PER_MS)

/* The fullest ring gained `bytes` between the two times; its thread calls at `wake_bytes`. */
static inline uint64_t pace_next_drain(uint64_t before_ns, uint64_t now_ns, uint64_t bytes,
				       uint64_t wake_bytes)
{
	double wait_ns = bytes ? 0.75 * (double)(now_ns - before_ns) * (double)wake_bytes / (double)bytes : 0;

	return wait_ns >= PACE_SHORTEST_NS && wait_ns < NS_PER_SECOND ? now_ns + (uint64_t)wait_ns
								      : PACE_NONE;
}

/* Reading the time: the processor's counter where the kernel trusts it, else CLOCK_MONOTONIC. */
#pragma once

#include "format/clock.h"

#include <stdbool.h>

/* In halves, as x86 gives it and as records want it. */
static inline uint32_t counter_ticks_split(uint32_t *high)
{
#ifdef __x86_64__
	uint32_t low;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(*high));
	return low;
#else
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	*high = (uint32_t)(ticks >> 32);
	return (uint32_t)ticks;
#endif
}

static inline uint64_t counter_ticks(void)
{
	uint32_t high;
	uint32_t low = counter_ticks_split(&high);

	return (uint64_t)high << 32 | low;
}

struct tick_clock {
	bool is_counter;
	struct clock_line line;
	struct clock_triple next_older;
};

void clock_start(struct tick_clock *clock, bool force_monotonic);
uint64_t clock_ticks(const struct tick_clock *clock);
/* Anchors the line at the present. */
void clock_advance(struct tick_clock *clock);

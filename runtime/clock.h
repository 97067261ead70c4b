/* Reading the time: the processor's counter where the kernel trusts it, else CLOCK_MONOTONIC. Any thread. */
#pragma once

#include "format/clock.h"
#include "runtime/system.h"

/* The low 32 bits and the high ones apart, as x86 gives them and as records want them. */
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

static inline uint64_t clock_ticks(bool from_counter)
{
	uint32_t high;
	uint32_t low;

	if (!from_counter)
		return monotonic_ns();
	low = counter_ticks_split(&high);
	return (uint64_t)high << 32 | low;
}

/* The kernel keeps time by the counter only while it is steady and agrees across cores. */
bool clock_counter_is_trusted(void);
struct clock_triple clock_read_triple(bool from_counter);

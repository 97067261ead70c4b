/* How raw ticks become nanoseconds. */
#pragma once

#include "common/basics.h"

#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * (int64_t)NS_PER_SECOND + now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* One instant on three clocks. */
struct clock_triple {
	uint64_t tick;
	uint64_t monotonic_ns;
	uint64_t wall_ns;
};

/* The line through two triples. `newer` anchors it; `older` lies far enough back to give a steady slope. */
struct clock_line {
	struct clock_triple older;
	struct clock_triple newer;
};

struct tick_scale {
	uint64_t tick;
	uint64_t ns;
	int64_t ns_per_tick; /* 32.32 fixed point */
};

static inline struct tick_scale tick_scale_of(const struct clock_line *line)
{
	uint64_t ticks = line->newer.tick - line->older.tick;
	unsigned __int128 ns = line->newer.monotonic_ns - line->older.monotonic_ns;

	return (struct tick_scale){line->newer.tick, line->newer.monotonic_ns,
				   ticks ? (int64_t)((ns << 32) / ticks) : (int64_t)1 << 32};
}

static inline uint64_t tick_to_ns(const struct tick_scale *scale, uint64_t tick)
{
	return scale->ns + (uint64_t)(((__int128)(int64_t)(tick - scale->tick) * scale->ns_per_tick) >> 32);
}

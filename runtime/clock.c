#include "runtime/clock.h"

#include "runtime/system.h"

#include <string.h>
#include <time.h>

enum {
	READ_ATTEMPTS = 3
};

/* The kernel keeps time by the counter only while it is steady and agrees across cores. */
static bool kernel_trusts_counter(void)
{
	char source[32];

	read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
			sizeof(source));
	return !strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n");
}

uint64_t clock_ticks(const struct tick_clock *clock)
{
	return clock->is_counter ? counter_ticks() : monotonic_ns();
}

/* Keeps the tightest of a few readings, since any one may be interrupted. */
static struct clock_triple read_triple(const struct tick_clock *clock)
{
	struct clock_triple best = {0};
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < READ_ATTEMPTS; i++) {
		struct timespec wall;
		uint64_t before;
		uint64_t ns;
		uint64_t width;

		before = clock_ticks(clock);
		clock_gettime(CLOCK_REALTIME, &wall);
		ns = monotonic_ns();
		width = clock_ticks(clock) - before;
		if (width >= best_width)
			continue;
		best_width = width;
		best = (struct clock_triple){clock->is_counter ? before + width * 3 / 4 : ns, ns,
					     (uint64_t)wall.tv_sec * NS_PER_SECOND + (uint64_t)wall.tv_nsec};
	}
	return best;
}

void clock_start(struct tick_clock *clock, bool force_monotonic)
{
	clock->is_counter = !force_monotonic && kernel_trusts_counter();
	clock->next_older = read_triple(clock);
	clock->line = (struct clock_line){clock->next_older, clock->next_older};
}

void clock_advance(struct tick_clock *clock)
{
	clock->line.newer = read_triple(clock);
	if (clock->line.newer.monotonic_ns - clock->next_older.monotonic_ns >= NS_PER_SECOND) {
		clock->line.older = clock->next_older;
		clock->next_older = clock->line.newer;
	}
}

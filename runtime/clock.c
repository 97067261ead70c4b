#include "runtime/clock.h"

#include <time.h>

enum {
	READ_ATTEMPTS = 3
};

bool clock_counter_is_trusted(void)
{
	char source[32];

	read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
			sizeof(source));
	return !strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n");
}

/* Keeps the tightest of a few readings, since any one may be interrupted. */
struct clock_triple clock_read_triple(bool from_counter)
{
	struct clock_triple best = {0};
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < READ_ATTEMPTS; i++) {
		uint64_t before = clock_ticks(from_counter);
		uint64_t wall_ns = (uint64_t)clock_ns(CLOCK_REALTIME);
		uint64_t ns = monotonic_ns();
		uint64_t width = clock_ticks(from_counter) - before;

		if (width >= best_width)
			continue;
		best_width = width;
		best = (struct clock_triple){from_counter ? before + width * 3 / 4 : ns, ns, wall_ns};
	}
	return best;
}

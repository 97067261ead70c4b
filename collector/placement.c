#include "collector/placement.h"

#include "format/clock.h"

#include <sys/prctl.h>

/* When every core has a recording thread, moving gains nothing. */
#define MOVE_INTERVAL_NS (10 * NS_PER_MS)

void placement_avoid(struct placement *placement, int cpu, uint64_t now_ns)
{
	cpu_set_t current;

	if (now_ns < placement->next_move_ns || cpu != sched_getcpu())
		return;
	placement->next_move_ns = now_ns + MOVE_INTERVAL_NS;
	/* Sandboxes that limit resource calls answer them by killing the process. */
	if (prctl(PR_GET_SECCOMP) || sched_getaffinity(0, sizeof(current), &current))
		return;
	/* Someone else's choice of cores for this thread stands. */
	if (!CPU_EQUAL(&current, &placement->chosen))
		placement->allowed = current;
	placement->chosen = placement->allowed;
	if (CPU_COUNT(&placement->allowed) < 2)
		return;
	CPU_CLR(cpu, &placement->chosen);
	sched_setaffinity(0, sizeof(placement->chosen), &placement->chosen);
}

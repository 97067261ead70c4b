#include "analysis/model/usage.h"

#include <string.h>
#include <sys/param.h>

static const char *const keys[USAGE_KINDS] = {"cpu_ns", "page_faults", "context_switches"};

const char *usage_key(enum usage_kind kind)
{
	return keys[kind];
}

void usage_add(struct usage *usage, const struct libtrace_event *range)
{
	struct libtrace_args arg;

	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++) {
		/* Most ranges have none, and searching the bytes is cheaper than decoding them. */
		if (!memmem(range->encoded_args[1], range->encoded_sizes[1], keys[kind],
			    strlen(keys[kind])) ||
		    !libtrace_args_find(&arg, range, keys[kind]) || arg.type != LIBTRACE_ARG_UNSIGNED)
			continue;
		usage->recorded[kind] = true;
		usage->totals[kind] += arg.value.u;
		if (kind == USAGE_CPU && (uint64_t)range->dur_ns > arg.value.u)
			usage->waiting_ns += (uint64_t)range->dur_ns - arg.value.u;
	}
}

void usage_merge(struct usage *into, const struct usage *from)
{
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++) {
		into->recorded[kind] |= from->recorded[kind];
		into->totals[kind] += from->totals[kind];
	}
	into->waiting_ns += from->waiting_ns;
}

void usage_subtract(struct usage *from, const struct usage *part)
{
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++)
		from->totals[kind] -= MIN(from->totals[kind], part->totals[kind]);
	from->waiting_ns -= MIN(from->waiting_ns, part->waiting_ns);
}

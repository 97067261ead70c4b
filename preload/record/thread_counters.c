#include "preload/record/thread_counters.h"

#include <time.h>

static struct thread_usage read_usage(void)
{
	struct rusage usage = {0};
	uint64_t cpu_ns = 0;

	if (capture_records(CATEGORY_THREAD_PAGE_FAULT) || capture_records(CATEGORY_THREAD_CONTEXT_SWITCH))
		getrusage(RUSAGE_THREAD, &usage);
	/* getrusage() has the times too, but only as of the last scheduler tick. */
	if (capture_records(CATEGORY_THREAD_CPU_TIME))
		cpu_ns = (uint64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return (struct thread_usage){cpu_ns, usage_page_faults(&usage), usage_context_switches(&usage)};
}

/*
 * Forgets the channel's range with this tag, and any that a signal handler has ended. Those above it become
 * one less deep. True if it was known.
 */
static bool try_take(struct producer *self, uint8_t channel, uint64_t tag, struct thread_usage *start)
{
	struct thread_counters *counters = self->counters;

	for (size_t i = counters->open_count; i > 0; i--) {
		struct measured_range range = counters->open[i - 1];

		if (range.channel != channel)
			continue;
		if (range.tag < tag)
			break;
		if (range.tag > tag && range.tag <= self->channels[channel].tag) {
			counters->open[i - 1].tag -= ONE_DEEPER;
			continue;
		}
		memmove(&counters->open[i - 1], &counters->open[i],
			(counters->open_count-- - i) * sizeof(range));
		if (range.tag == tag) {
			*start = range.start;
			return true;
		}
	}
	return false;
}

void thread_counters_begin(struct producer *self, uint8_t channel)
{
	struct thread_counters *counters = self->counters;
	struct thread_usage stale;

	try_take(self, channel, self->channels[channel].tag, &stale);
	if (counters->open_count < MEASURED_RANGES)
		counters->open[counters->open_count++] =
			(struct measured_range){self->channels[channel].tag, read_usage(), channel};
}

void thread_counters_end(struct producer *self, struct entry *pop)
{
	struct arg *args = self->counters->args;
	struct thread_usage start;
	struct thread_usage end;
	size_t count = 0;

	if (!try_take(self, pop->channel, pop_tag(&self->channels[pop->channel], pop), &start))
		return;
	end = read_usage();
	if (capture_records(CATEGORY_THREAD_CPU_TIME))
		args[count++] = arg_unsigned("cpu_ns", end.cpu_ns - start.cpu_ns);
	if (capture_records(CATEGORY_THREAD_PAGE_FAULT))
		args[count++] = arg_unsigned("page_faults", end.page_faults - start.page_faults);
	if (capture_records(CATEGORY_THREAD_CONTEXT_SWITCH))
		args[count++] =
			arg_unsigned("context_switches", end.context_switches - start.context_switches);
	for (size_t i = 0; i < pop->arg_count && count < MEASURED_ARGS; i++)
		args[count++] = pop->args[i];
	pop->kind = (pop->kind & ~RECORD_KIND_MASK) | RECORD_POP_ARGS;
	pop->args = args;
	pop->arg_count = count;
}

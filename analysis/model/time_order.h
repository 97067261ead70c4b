/* The orders in which events are put, and the time axis that processes share. */
#pragma once

#include "analysis/util/array.h"
#include "libtrace/reader.h"

/* Of two things with a process, a thread and a ts_ns: by each of those in turn. */
#define THREAD_ORDER(a, b) \
	(ORDER((a)->process->index, (b)->process->index) ?: ORDER((a)->thread, (b)->thread) ?: \
		 ORDER((a)->ts_ns, (b)->ts_ns))

/* Of two things with a start_ns and an end_ns: by start, and a parent before its children. */
#define INTERVAL_ORDER(a, b) (ORDER((a)->start_ns, (b)->start_ns) ?: ORDER((b)->end_ns, (a)->end_ns))

/* On the axis that all processes share, whatever their host. */
static inline int64_t aligned_ns(const struct libtrace_event *event)
{
	return event->ts_ns + event->process->timeline_offset_ns;
}

/* A report on the last seconds of a capture: one frame of `tracectl top`. */
#pragma once

#include "analysis/questions/report/report.h"

struct live_view {
	struct report report;
	int64_t span_ns; /* the window, or less if the capture is younger */
	size_t running;
	size_t paused; /* of those running */
};

void live_view_make(struct live_view *view, struct libtrace_reader *reader, uint64_t window_ns,
		    enum metric order);
/* Shortens its tables to fit in `lines`. */
void live_view_write(const struct live_view *view, FILE *out, size_t lines);

/* A report on the last seconds of a capture: one frame of `tracectl top`. */
#pragma once

#include "analysis/model/summary.h"
#include "analysis/render/answer.h"

struct live_view {
	struct libtrace_reader *reader;
	struct summary summary;
	int64_t span_ns; /* the window, or less if the capture is younger */
	size_t running;
	size_t paused;    /* of those running */
	size_t elsewhere; /* not exited, and out of sight */
};

/* Free its summary whatever the result. */
int live_view_make(struct live_view *view, struct libtrace_reader *reader, uint64_t window_ns,
		   enum metric order);
/* Shortens its tables to fit in `lines`. */
void live_view_answer(const struct live_view *view, struct answer *answer, size_t lines);

/* A private copy of a backend's trace list, in whichever layout, unit and clock it came. */
#pragma once

#include "common/settings.h"

struct traced_event {
	uint64_t time; /* as the backend gave it; once placed, nanoseconds on the monotonic clock */
	uint64_t duration;
	struct traced_event *next_open; /* for pairing */
	uint32_t lane;
	uint32_t index; /* in the backend's list */
	char type;
	char name[223];
};

/* What is known of the inference that filled the list. */
struct list_origin {
	uintptr_t address;
	uint64_t begin_ns;
	uint64_t end_ns;
	enum trace_layout forced;
	bool recent_backend;
};

struct list_copy {
	struct traced_event *events;
	size_t count;
	uint64_t fingerprint; /* of the contents, to know a list that was passed again */
	const char *problem;  /* why a list that is not empty gave no events */
};

/* No address can make it fault. True if it copied any events; then the copy must be freed. */
bool trace_list_try_copy(const struct list_origin *origin, uint64_t stale_fingerprint,
			 struct list_copy *copy);
void trace_list_free(struct list_copy *copy);

/* In trace_spans.c: pairs the events, which reorders them, and records them. */
void trace_spans_record(struct list_copy *copy, uint8_t channel, uint64_t inference, uint64_t graph_number);

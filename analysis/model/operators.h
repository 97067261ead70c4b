/* Self times of a run's backend operators, which may nest within a lane. */
#pragma once

#include "libtrace/reader.h"

struct run_operator {
	void *tag; /* the caller's */
	uint64_t lane;
	int64_t ts_ns;
	int64_t end_ns;
	int64_t self_ns;
	struct run_operator *parent;
};

/* Zeroed, it is empty. */
struct run_operators {
	struct run_operator *items;
	size_t count;
};

void run_operators_add(struct run_operators *operators, const struct libtrace_event *event, void *tag);
/* Takes the time of each operator out of the one that encloses it. */
void run_operators_nest(struct run_operators *operators);
void run_operators_clear(struct run_operators *operators);

/*
 * Nests a backend's operators, which are recorded whole and in any order. Those of one inference come
 * together, so they wait here until the next inference begins, and are then nested lane by lane.
 */
#pragma once

#include "libtrace/reader.h"

struct backend_operator {
	void *row; /* the caller's */
	uint64_t lane;
	int64_t start_ns;
	int64_t end_ns;
	int64_t self_ns;
	struct backend_operator *parent;
};

/* Set the first two members and zero the rest. */
struct operators {
	void (*take)(const struct backend_operator *op, uint64_t inference, void *context);
	void *context;

	uint64_t inference;
	struct backend_operator *waiting;
	size_t count;
};

/* `inference` is any number that tells the event's inference from the one before. */
void operators_add(struct operators *operators, const struct libtrace_event *event, uint64_t inference,
		   void *row);
/* The same for one that was taken out of `waiting`. */
void operators_take(struct operators *operators, uint64_t inference, struct backend_operator op);
/* Hands over those that wait, and frees them. */
void operators_flush(struct operators *operators);

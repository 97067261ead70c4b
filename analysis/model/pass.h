/*
 * The one way in which questions go through a capture.
 *
 * A pass visits each event once, on all cores. Workers never touch each other's state: each adds its events
 * to a share of its own, and the shares are then merged into the whole. A question says how much order it
 * needs, and the less that is, the more cores can help.
 *
 * A limit on rows keeps whichever come first, which would make the result a matter of luck. So a share that
 * reaches a limit gives up, and pass_gather() reads again: with fewer names, as names.h
 * tells, or else in order.
 */
#pragma once

#include "analysis/util/dictionary.h"
#include "libtrace/reader.h"

enum pass_order {
	PASS_ANY_ORDER, /* a share for each worker, which takes any chunks */
	/* A share for each of these, with its events in order. Shares are merged oldest first. */
	PASS_BY_PROCESS,
	PASS_BY_RANK,
	PASS_BY_RUN,
	PASS_IN_ORDER, /* on one core, straight into the whole */
};

/* What `visit` and `merge` may stop a pass with. */
enum {
	PASS_TOO_MANY_NAMES = 1,
	PASS_TOO_MANY_ROWS,
	PASS_TOO_MANY_COUNTERS, /* their names have a limit of their own */
};

struct pass {
	unsigned types;
	enum pass_order order;
	bool names_enclosing;  /* ranges that the filters leave out need names too, as in a call path */
	struct naming *naming; /* allocated by the caller, if too many names may stop pass_gather() */
	bool fold_counters;    /* for `begin` to heed */
	const void *context;
	libtrace_handler visit;
	/* If this is left out, `visit` gets the whole on every worker. */
	struct {
		size_t bytes;
		void (*begin)(void *share, const struct pass *pass); /* it is zeroed already */
		int (*merge)(void *whole, void *share);
		void (*release)(void *share);
	} share;
};

/* These return 0, -1 on a failure, or what the pass was stopped with. */
int pass_read(struct libtrace_reader *reader, const struct pass *pass, void *whole);
int pass_in_order(struct libtrace_reader *reader, unsigned types, libtrace_handler visit, void *whole);
/* The whole is of the same type as a share, and is begun here. In order, only too many names may stop it. */
int pass_gather(struct libtrace_reader *reader, struct pass pass, void *whole);

/*
 * Links say "this waited for that": a receive for its send, a lock's taker for the thread that let it go.
 *
 * Each side records its own end, and reading joins the ends that have the same key. Errors are reported as in
 * reader.h, and later releases may likewise add members to the end of a structure.
 */
#ifndef LIBTRACE_LINKS_H
#define LIBTRACE_LINKS_H

#include "reader.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum libtrace_link_type {
	/* Between the ranks of one launch. */
	LIBTRACE_LINK_MESSAGE = 1,
	LIBTRACE_LINK_PROBE, /* a wait for a message that a later call receives */
	LIBTRACE_LINK_COLLECTIVE,
	/* Between the threads of one process. */
	LIBTRACE_LINK_LOCK,
	LIBTRACE_LINK_SIGNAL, /* of a condition variable or a semaphore */
	LIBTRACE_LINK_JOIN,   /* from the end of a thread, or of its part of a parallel region */
	LIBTRACE_LINK_FORK,   /* to the start of either */
	LIBTRACE_LINK_BARRIER,
	LIBTRACE_LINK_TASK, /* from where it was made to where it runs */
	/* Between any two threads of an imported file. */
	LIBTRACE_LINK_FLOW,
};

/* An end has one or more. */
enum libtrace_link_role {
	LIBTRACE_LINK_CAUSE = 1,  /* a send begins, a collective is entered, a lock is let go */
	LIBTRACE_LINK_EFFECT = 2, /* what it was waiting for has reached this thread */
	LIBTRACE_LINK_READY = 4,  /* a receive is posted */
	/* The enclosing range cannot end before the cause has come, or before the message is taken. */
	LIBTRACE_LINK_AWAITS_CAUSE = 8,
	LIBTRACE_LINK_AWAITS_TAKER = 16,
};

/* Who needs whom in a collective: its ends' `tag`. */
enum libtrace_collective_shape {
	LIBTRACE_ALL_TO_ALL, /* none leaves before the last has entered */
	LIBTRACE_FROM_ROOT,
	LIBTRACE_TO_ROOT,
	LIBTRACE_SOME_TO_SOME, /* a member may need any of the others, or none */
};

enum {
	LIBTRACE_ANY = -1 /* a posted receive's peer or tag; the root of a collective that has none */
};

/* The `scope` of a task link from the range in which a coroutine or a greenlet was made, to a range of that.
 */
#define LIBTRACE_TASK_RANGE_SCOPE 1

/* The `bytes` of a completed receive whose status was not to be had. */
#define LIBTRACE_UNKNOWN_BYTES UINT64_MAX

/* An event of the type LIBTRACE_LINK_END. Its `parent` is the range that it belongs to, if there is one. */
struct libtrace_link_end {
	uint64_t scope; /* a communicator's id, or the address of a lock or the like */
	int32_t peer;   /* the world rank of the other side, or of a collective's root */
	int32_t tag;
	/*
	 * From 1, among the messages of one scope, sender, receiver and tag, or among the links of one scope.
	 * Receives are numbered as they complete. 0 if it is not known.
	 */
	uint64_t number;
	/* A receive's place among all that its process has posted. Otherwise, how many causes there are to
	 * be. */
	uint64_t order;
	uint64_t bytes;
	uint32_t type;
	uint32_t roles;
};

/* NULL for an event of another type. */
const struct libtrace_link_end *libtrace_link_end_of(const struct libtrace_event *event);

/* Where a link begins or ends. Times are on that process's clock. */
struct libtrace_link_side {
	const struct libtrace_process *process;
	uint32_t thread;
	uint32_t tid;
	int64_t ts_ns;
	/* The range that it lies in. Without one, the texts are empty and the range is the instant itself. */
	const char *category;
	const char *name;
	int64_t range_ns;
	int64_t range_dur_ns;
};

/* It is valid only until the handler returns. */
struct libtrace_link {
	uint32_t type;
	int32_t tag;
	uint64_t scope;
	uint64_t number;
	uint64_t bytes;
	const struct libtrace_link_side *from;
	const struct libtrace_link_side *to;
};

typedef int (*libtrace_link_handler)(const struct libtrace_link *link, void *context);

/* Hands over the links whose two sides both pass the filters. It needs room in TMPDIR for a large capture. */
int libtrace_read_links(struct libtrace_reader *reader, libtrace_link_handler handler, void *context);
/* Such as "message". */
const char *libtrace_link_type_name(uint32_t type);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif

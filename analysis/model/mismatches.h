/*
 * Where a program's beginnings and ends do not pair: ends that had no range, and ranges that were never
 * ended. One faulty line may run a million times, so they are grouped. Groups become coarser until there are
 * few.
 */
#pragma once

#include "analysis/util/dictionary.h"
#include "libtrace/reader.h"

enum mismatch_kind {
	MISMATCH_POP,
	MISMATCH_STOP,
	MISMATCH_PUSH,
	MISMATCH_START
};

enum mismatch_text {
	MISMATCH_CATEGORY,
	MISMATCH_SOURCE,
	MISMATCH_SITE,
	MISMATCH_NAME,
	MISMATCH_INSIDE, /* the enclosing range's name */
	MISMATCH_THREAD,
	MISMATCH_TEXTS
};

/* A group, described by its first member. */
struct mismatch {
	enum mismatch_kind kind;
	uint64_t count;
	const struct libtrace_process *process;
	uint32_t thread;
	uint32_t tid;
	int64_t ts_ns;
	const char *texts[MISMATCH_TEXTS]; /* NULL where there is none */
	bool varies[MISMATCH_TEXTS];       /* other members have another text, or are on another thread */
};

/* Set `reader`, which names the sites, and zero the rest. Without one it takes nothing. */
struct mismatches {
	struct libtrace_reader *reader;
	struct dictionary groups; /* of struct mismatch */
	unsigned coarseness;
};

/* Takes an event of the type LIBTRACE_UNMATCHED, or a range that is open. */
void mismatches_add(struct mismatches *mismatches, const struct libtrace_event *event);
/* Finds them all anew, for a capture in which a leaked push may have outlasted the range that it was made in.
 */
int mismatches_retrace(struct mismatches *mismatches);
void mismatches_merge(struct mismatches *into, const struct mismatches *from);
/* All groups, by kind and then the largest first. The caller frees the array. */
const struct mismatch **mismatches_list(const struct mismatches *mismatches);
void mismatches_free(struct mismatches *mismatches);

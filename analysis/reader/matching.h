/*
 * What the files that join the ends of links share.
 *
 * Each process is read once for its sends and collectives, which are sorted with those of all others, and for
 * the links between its threads, which are settled at once. It is then read again for its receives, in the
 * order that the sends have by now, so those of only one process are ever held.
 */
#pragma once

#include "analysis/reader/internal.h"
#include "analysis/reader/matches.h"
#include "analysis/util/sorter.h"

/* A struct match_side as it is sorted. All zero if there is no such end. */
struct place {
	int64_t ts_ns;
	int64_t range_ns;
	int64_t dur_ns;
	uint32_t trace;
	uint32_t thread;
	uint32_t tid;
	uint32_t name;
	uint8_t flags;
	uint8_t roles;
	bool is_kept;
	bool has_failed;
	bool ended_later; /* than it was sorted: `dur_ns` is its range's number among the long ones */
};

enum {
	END_KEY_WORDS = 5 /* its time is the last */
};

struct sorted_end {
	uint64_t key[END_KEY_WORDS - 1];
	struct place place;
	union {
		uint64_t bytes;  /* of a message */
		uint64_t causes; /* of a link between threads */
		struct {
			int32_t root;
			uint32_t size : 28;
			uint32_t shape : 4;
		};
	};
};

/* A process as a rank of a world: a launch, or else the process alone. */
struct party {
	struct trace *trace;
	uint32_t index; /* among the reader's traces, hidden ones too */
	uint32_t world;
	int32_t rank;
	bool has_ends; /* of messages or collectives */
	bool has_receives;
	int64_t whole_since_ns; /* as wholeness.h tells */
};

struct matching {
	struct libtrace_reader *reader;
	const struct match_handlers *handlers;
	struct match_counts counts;
	struct party *parties; /* by world and rank */
	size_t party_count;
	struct scanner *scanner;
	struct sorter sends;
	struct sorter collectives;
	struct sorter own; /* the ends of the process in hand that stay within it */
	struct sorter flows;
};

static inline uint64_t pair_key(uint32_t high, int32_t low)
{
	return (uint64_t)high << 32 | (uint32_t)low;
}

static inline int32_t sender_of(uint64_t stream)
{
	return (int32_t)(stream >> 32);
}

static inline int32_t tag_of(uint64_t stream)
{
	return (int32_t)stream;
}

/* Whether an end is part of a receive, or the start of a probe. */
static inline bool is_receiving(const struct libtrace_link_end *end)
{
	if (end->type == LIBTRACE_LINK_PROBE)
		return end->roles == LIBTRACE_LINK_AWAITS_CAUSE;
	return end->type == LIBTRACE_LINK_MESSAGE &&
	       end->roles & (LIBTRACE_LINK_READY | LIBTRACE_LINK_AWAITS_CAUSE | LIBTRACE_LINK_EFFECT);
}

/* link_ends.c: reads a process's ends with their ranges, whatever the filters, and finds `whole_since_ns`. */
typedef int end_taker(struct matching *matching, struct party *party, const struct libtrace_link_end *end,
		      const struct place *place);
struct scanner *scanner_new(void);
void scanner_free(struct scanner *scanner);
int ends_scan(struct matching *matching, struct party *party, end_taker *take);
/* Once its process has been scanned. */
struct match_side side_at(const struct matching *matching, const struct place *place);

/* matches.c. As reader_read_matches(), for those processes of one launch that MPI has given a rank. */
int matches_read_world(struct libtrace_reader *reader, size_t launch, const struct match_handlers *handlers);
size_t world_launch(const struct matching *matching, uint32_t world);
const struct party *party_at(const struct matching *matching, uint32_t world, int32_t rank);
/* These pass a sorter's failure on to the reader. */
int matching_add(struct matching *matching, struct sorter *sorter, const void *record);
int matching_check(struct matching *matching, const struct sorter *sorter);

/* In messages.c, collectives.c and thread_links.c. Each takes the ends that concern it, and then joins them.
 */
end_taker messages_take_send;
int messages_join(struct matching *matching);
end_taker collectives_take;
int collectives_join(struct matching *matching);
end_taker thread_links_take;
int thread_links_join(struct matching *matching, struct sorter *ends);

/* receives.c: one process's receives, by scope, sender, tag and number. */
struct receive {
	uint64_t scope;
	uint64_t stream; /* the sender and the tag */
	uint64_t order;
	uint64_t number; /* of the message that it takes; 0 if that is not known */
	uint64_t bytes;
	struct place posted;
	struct place awaited;
	struct place completed;
	bool is_probe;
	bool is_doubtful;
};

struct receives {
	const struct party *party;
	struct sorter by_order;
	struct sorter numbers;
	struct receive current;
	uint64_t last_number; /* that was given out in the current stream */
	int64_t last_seen_ns; /* the latest completion in it */
};

/* Free them whatever the result. */
int receives_gather(struct receives *receives, struct matching *matching, struct party *party);
const struct receive *receives_next(struct receives *receives);
void receives_free(struct receives *receives);

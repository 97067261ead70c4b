/*
 * What each recording thread owns: its ring, and how deep it is in each channel. No other thread touches it,
 * but a signal handler may interrupt the thread anywhere, so the thread marks itself busy while it writes.
 * Thread-local storage holds little, because it comes out of the thread's stack.
 */
#pragma once

#include "runtime/capture.h"
#include "runtime/fork.h"

enum {
	NAMED_HASH_BINS = 512,
	UNRECORDED_RANGES = 64,
	UNRECORDED_LONE_ENDS = 256,
	UNRECORDED_NAME_BYTES = 232
};

/* What a thread keeps in its ring's `lists`. */
enum producer_list {
	LIST_NAMED,  /* named.c's */
	LIST_FRAMES, /* the functions that it is in */
	LIST_PYTHON, /* those of Python */
	LIST_TORCH,  /* PyTorch's open records */
	LIST_COUNT
};
_Static_assert(LIST_COUNT == COUNT_OF(((struct ring *)0)->lists), "a ring has room for each list");

#define ONE_DEEPER ((uint64_t)1 << DEPTH_SHIFT)

struct channel_state {
	uint64_t tag; /* the head of the next push, less kind and time: the channel and its depth */
	uint64_t least_plain_tag; /* a pop from below it ends a range that crossed a boundary, or none */
	uint32_t epoch;           /* see struct epoch_page */
	uint32_t paused_epoch;    /* the same, for a paused thread's fast path */
	/* Pushes less pops by signal handlers that interrupted us, and the lowest that this sum has been. */
	int16_t handler_net;
	int16_t handler_low;
};

static inline uint32_t channel_depth(const struct channel_state *channel)
{
	return (uint32_t)(channel->tag >> DEPTH_SHIFT);
}

/* The tag that the channel had while the pop's range was its innermost. */
static inline uint64_t pop_tag(const struct channel_state *channel, const struct entry *pop)
{
	return channel->tag - pop->above * ONE_DEEPER;
}

static inline bool pop_has_range(const struct channel_state *channel, const struct entry *pop)
{
	return channel_depth(channel) > pop->above;
}

static inline void channel_end_range(struct channel_state *channel, const struct entry *pop)
{
	if (pop_tag(channel, pop) < channel->least_plain_tag)
		channel->least_plain_tag = channel->least_plain_tag > channel->tag
						   ? channel->tag
						   : channel->least_plain_tag - ONE_DEEPER;
	channel->tag -= ONE_DEEPER;
}

/* A range that began while nothing was being recorded. */
struct unrecorded_range {
	const void *site;
	uint64_t depth;
	uint16_t name_bytes;
	uint8_t kind;
	uint8_t channel;
	char name[UNRECORDED_NAME_BYTES];
};

struct unrecorded {
	bool active;
	uint64_t tick;
	size_t range_count;
	/* For each channel, 1 + the least depth that an unrecorded pop has reached; 0 if there was none. */
	uint32_t popped_to[CHANNEL_LIMIT];
	/* Recorded ranges that ended below others, in order. Each leaves those one less deep. */
	size_t lone_end_count;
	struct lone_end {
		uint16_t depth;
		uint8_t channel;
	} lone_ends[UNRECORDED_LONE_ENDS];
	struct unrecorded_range ranges[UNRECORDED_RANGES];
};

struct producer {
	struct ring ring;
	struct capture *capture;
	struct window_view view;
	uint32_t view_epoch;
	uint64_t last_range_tag; /* of the range whose end stops the window, or 0 */
	atomic_bool handler_ran;
	char os_name[16];
	struct thread_counters *counters; /* NULL unless a thread_* category is on */
	const void *const *running_task;  /* see tasks.h; NULL unless tasks with ranges take turns here */
	struct channel_state channels[CHANNEL_LIMIT];
	uint16_t named_by_hash[NAMED_HASH_BINS]; /* how many of LIST_NAMED fall into each */
	struct unrecorded unrecorded;
};

struct this_thread {
	/* The producer, except while the thread is inside the tracer: the fast path's one test. */
	struct producer *idle;
	struct producer *producer;
	uint32_t in_general_path; /* the generation in which it went there, or 0 */
	bool resolving;
	bool forwarding;
	struct library *serving; /* the traced library that the thread is in */
	uint64_t adopter;        /* see task_range_adopt_next() */
};

extern THREAD_LOCAL struct this_thread this_thread __attribute__((visibility("hidden")));

static ALWAYS_INLINE void thread_set_idle(struct producer *idle)
{
	/* Both pair with a signal handler on this thread, which must not write to the ring while we do. */
	atomic_signal_fence(memory_order_seq_cst);
	this_thread.idle = idle;
	atomic_signal_fence(memory_order_seq_cst);
}

/* The thread's producer, with the thread marked busy until thread_set_idle(). NULL if it has none, or was
 * busy. */
static ALWAYS_INLINE struct producer *thread_try_enter(void)
{
	struct producer *self = this_thread.idle;

	if (self)
		thread_set_idle(NULL);
	return self;
}

/* Room for one more item, or NULL if there is no memory. */
static ALWAYS_INLINE void *producer_list_add(struct producer *self, enum producer_list which, size_t bytes)
{
	struct buffer *list = &self->ring.lists[which];

	if (UNLIKELY(list->capacity - list->size < bytes)) {
		KEEP_ERRNO();

		if (buffer_reserve(list, bytes))
			return NULL;
	}
	list->size += bytes;
	return list->bytes + list->size - bytes;
}

/* A signal handler may have forked, so what the thread was doing in a parent does not count. */
static inline struct producer *thread_own_producer(void)
{
	struct producer *self = this_thread.producer;

	return self && self->capture->generation == fork_generation() ? self : NULL;
}

static inline bool thread_is_busy(void)
{
	return this_thread.in_general_path == fork_generation() ||
	       (!this_thread.idle && thread_own_producer());
}

static inline void thread_set_busy(bool busy)
{
	/* Pairs with late_end(): either it sees us here, or capture_get() sees that the capture has ended. */
	if (LOADED_LATE && busy != !!this_thread.in_general_path)
		atomic_fetch_add(&epoch_page.visitors, busy ? 1 : -1U);
	if (busy)
		this_thread.in_general_path = fork_generation();
	thread_set_idle(busy ? NULL : thread_own_producer());
	/* A handler that forked amid that test has made a new producer, and we would seem busy for good. */
	if (!busy && !this_thread.idle)
		thread_set_idle(thread_own_producer());
	if (!busy)
		this_thread.in_general_path = 0;
}

/* The calling thread's, made at its first event and again after a fork. NULL if there is no memory. */
struct producer *producer_get(struct capture *capture);
/* Closes the fast path for every channel. */
void producer_forget_epochs(struct producer *self);
/* Before _exit(), after which no final drain looks for new names. A child of vfork() may call it. */
void producer_record_last_name(void);

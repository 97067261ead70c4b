/*
 * Whether the process, and each of its threads, is recording or paused. The program, `tracectl`, and the
 * boundaries of LIBTRACE_START and LIBTRACE_STOP all change that, from any thread. A change only notes its
 * tick and renews the epoch: each thread learns of it at its next event, and fetches its own view.
 */
#pragma once

#include "common/boundary.h"
#include "common/name_pattern.h"
#include "common/seen_names.h"
#include "format/ring.h"
#include "runtime/thread_choices.h"

struct pending_boundary {
	const struct boundary *boundary;
	struct name_pattern name;
	atomic_bool pending;
	_Atomic uint64_t seen; /* ranges of its name */
	atomic_bool seen_in_torch;
	atomic_bool seen_elsewhere;
};

enum {
	WINDOW_CHANGES_MAX = 256
};

struct window_change {
	uint64_t tick;
	uint32_t tid; /* or 0 for all */
	bool paused;
};

struct window {
	struct process_page *page;
	uint64_t origin_ns;
	struct pending_boundary start;
	struct pending_boundary stop;
	struct seen_names seen_names;
	/* The async range whose end stops the window. Its channel is kept plus one, so that 0 means none. */
	_Atomic uint64_t last_async_id;
	_Atomic uint32_t last_async_channel;

	/* epoch_page.window_lock guards the rest; a plain event never takes it. */
	bool locked_out; /* outside the boundaries, the program's own resumes do not count */
	struct window_view process;
	size_t change_count;
	struct thread_choices choices;
	/* Those that are not noted yet. The last place takes no change: from there, all count as paused. */
	struct window_change changes[WINDOW_CHANGES_MAX];
};

/* Before the capture is on. */
void window_init(struct window *window, struct process_page *page, const struct boundary *start,
		 const struct boundary *stop);
struct window_view window_view_of(struct window *window, uint32_t tid);
/* A thread calls these before its first view, and as it exits. */
void window_thread_begins(struct window *window, uint32_t tid);
void window_thread_ends(struct window *window, uint32_t tid);

/* The program's own call. A `tid` of 0 means all threads. */
void window_request(struct window *window, uint64_t tid, bool paused);
/* `tracectl pause` and `resume`, which overrule everything before them. */
void window_command(struct window *window, bool paused);
void window_reach_start(struct window *window);
void window_reach_stop(struct window *window);

/* Hands over the changes since the last call, oldest first, unless another is just being made. */
typedef void change_taker(struct window_change change, void *context);
void window_take_changes(struct window *window, change_taker *take, void *context);

/* Acts on a boundary whose time has come. Returns when the next one is due, or UINT64_MAX. */
uint64_t window_check_time(struct window *window, uint64_t now_ns);

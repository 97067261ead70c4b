/*
 * The capture: one process image's recording, from its first traced call to its exit. Any thread runs this.
 *
 * The lock order. A thread that holds a lock takes only those in later rows, and never two of one row:
 *
 *	1. `copying`, a flag that a source holds while it records a list of events that it was handed
 *	2. epoch_page.starting; ring_set.draining
 *	3. window_lock, channels_lock, pool.growing
 *
 * A signal handler may call us against this order, so waits for rows 1 and 2 are bounded, and nothing of ours
 * is taken under a lock of row 3. The loader is never called under any of them.
 */
#pragma once

#include "common/settings.h"
#include "runtime/clock.h"
#include "runtime/epoch.h"
#include "runtime/ring.h"
#include "runtime/window.h"

/* What the program's threads and the collector share. Each is handed the parts that it works on. */
struct capture {
	uint32_t generation; /* see fork_generation() */
	struct pool pool;
	struct ring_set ring_set;
	atomic_bool channel_in_page[CHANNEL_LIMIT];
	struct window window;
};

/* Starts the capture if need be. NULL if this call cannot be recorded. */
struct capture *capture_get(void);
/* If LOADED_LATE, only this starts one. Unless capture_get() then gives it, it is half made, or NULL. */
struct capture *capture_start_anew(void);
/* In the child of fork(), if this process or an ancestor has made a traced call. */
void capture_follow_fork(void);
/* Any thread, at any time: also a signal handler, and before the capture has started. */
void capture_count_dropped(uint64_t records);
/* Just before _exit(). It starts no capture, and is safe in a signal handler and in a child of vfork(). */
void capture_note_immediate_exit(int status);

/* Start-up alone writes these. They are global for intercepted calls, which bring no context. */
extern struct capture_facts {
	uint64_t id; /* a forked child's capture has another */
	pid_t pid;
	bool ticks_from_counter;
	struct settings settings;
} capture_facts __attribute__((visibility("hidden")));

static inline uint64_t capture_id(void)
{
	return capture_facts.id;
}

static inline const struct settings *capture_settings(void)
{
	return &capture_facts.settings;
}

static inline bool capture_records(enum category category)
{
	return capture_facts.settings.categories & CATEGORY_BIT(category);
}

static inline uint64_t capture_ticks(void)
{
	return clock_ticks(capture_facts.ticks_from_counter);
}

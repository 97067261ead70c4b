/*
 * The capture: all that one process image holds in order to record. It starts at the first traced call.
 *
 * Lock order: drain_lock, then modules.lock or pool.grow_lock.
 */
#pragma once

#include "collector/flight.h"
#include "collector/modules.h"
#include "collector/process_counters.h"
#include "collector/trace_file.h"
#include "collector/trigger.h"
#include "common/settings.h"
#include "format/encoder.h"
#include "runtime/clock.h"
#include "runtime/epoch.h"
#include "runtime/pool.h"
#include "runtime/window.h"

enum collector_state {
	COLLECTOR_ABSENT,
	COLLECTOR_RUNNING,
	COLLECTOR_FORBIDDEN
};

struct capture {
	/* Fixed once the capture is on. */
	uint64_t id;
	pid_t pid;
	struct settings settings;
	struct process_page *page;
	uint32_t ring_blocks; /* the most that one thread may hold */
	uint32_t wake_blocks; /* it wakes the collector whenever it holds this many more */

	struct window window;
	struct pool pool;
	pthread_mutex_t channels_lock; /* guards additions to the page's table of channels */
	atomic_bool channel_in_page[CHANNEL_LIMIT];
	_Atomic(struct ring *) arrivals; /* rings that no drain has seen yet */
	_Atomic uint32_t threads_attached;
	_Atomic uint32_t threads_exiting; /* whose rings await recycling */
	_Atomic uint32_t progress;        /* chunks written: while it moves, the collector is not stuck */
	_Atomic uint32_t collector;       /* an enum collector_state */
	atomic_bool main_thread_left;
	atomic_bool close_wanted;
	_Atomic uint32_t closed;
	_Atomic uint32_t fullest_bytes; /* of any ring, at the last drain */

	pthread_mutex_t drain_lock; /* guards the rest */
	struct ring *rings;
	struct tick_clock clock;
	struct encoder encoder;
	struct buffer packed;
	struct trace_file file;
	struct flight flight;
	struct trigger trigger;
	struct modules modules;
	struct sampler sampler;
};

extern struct capture capture __attribute__((visibility("hidden")));

/* These four are for any thread, once the capture has started. A forked child's capture has another id. */
static inline uint64_t capture_id(void)
{
	return capture.id;
}

static inline const struct settings *capture_settings(void)
{
	return &capture.settings;
}

static inline bool capture_records(enum category category)
{
	return capture.settings.categories & CATEGORY_BIT(category);
}

static inline uint64_t capture_ticks(void)
{
	return clock_ticks(&capture.clock);
}

/* Starts the capture if need be. False if this call cannot be recorded. */
bool capture_ready(void);
void capture_count_dropped(uint64_t records);
/* For a collector that is not the caller: the final drain, with a bounded wait. */
void capture_close(void);

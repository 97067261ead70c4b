/*
 * A collector: all that it takes to move records from the rings to the files. The collector thread does that
 * work; where there is none, a thread of the program does, so it is guarded by a lock and not by a thread.
 */
#pragma once

#include "collector/modules.h"
#include "collector/process_counters.h"
#include "collector/trigger.h"
#include "runtime/collection.h"

enum collector_thread {
	THREAD_ABSENT,
	THREAD_RUNNING,
	THREAD_FORBIDDEN /* it could not be started, or has made the final drain */
};

struct collector {
	/* The parts of the capture that it works on. */
	const struct capture_facts *facts;
	struct process_page *page;
	struct ring_set *ring_set;
	struct window *window;

	/* Shared with the program's threads. */
	_Atomic uint32_t thread_state; /* an enum collector_thread */
	_Atomic pid_t thread_id;
	_Atomic int waker_cpu;
	atomic_bool start_put_off;
	atomic_bool answering;
	atomic_bool close_wanted;
	_Atomic int exit_status;
	_Atomic uint32_t closed;
	_Atomic uint32_t fullest_bytes; /* of any ring, at the last drain */
	sigset_t program_mask;          /* of the thread that started ours */

	/* The ring set's `draining` guards the rest; the lock order is in runtime/capture.h. */
	struct ring *rings;
	struct clock_line clock;
	struct clock_triple next_older; /* it becomes the line's older end once it is a second old */
	struct encoder encoder;
	struct trigger trigger;
	struct trace_file file;
	struct modules modules;
	struct process_counters counters;
	struct flight flight;
};

/* thread.c: the collector thread. Its argument is its collector. */
void *collector_main(void *context);

/* drain.c: anchors the clock's line at the present, and shows it in the process page. */
void drain_publish_clock(struct collector *collector);

/* notes.c: who this process is, and which run and rank it belongs to. */
int notes_add_process(struct trace_file *file, const struct pool *pool);
/* When threads were paused and resumed, since the last call. */
void notes_update_pauses(struct trace_file *file, struct window *window);
/* Says, and notes, which of the window's boundaries was never reached. */
void notes_warn_of_unreached(struct trace_file *file, struct window *window);

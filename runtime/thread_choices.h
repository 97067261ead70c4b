/*
 * The threads that were paused or resumed one by one. The program names them by tid, which the kernel gives
 * to a new thread once the old one is dead, so a choice must not outlive its thread. Under the window's lock.
 */
#pragma once

#include "common/basics.h"

enum {
	THREAD_CHOICES_MAX = 1024
};

struct window_view {
	bool paused;
	uint64_t paused_tick; /* of the latest pause, or 0 */
	uint64_t resumed_tick;
	uint64_t unpaused_tick; /* the same, unless that resumed only other threads */
};

struct thread_choices {
	size_t count;
	struct thread_choice {
		uint32_t tid;
		bool ending; /* it still holds for the thread's destructors */
		uint64_t born;
		struct window_view view;
	} items[THREAD_CHOICES_MAX];
};

struct thread_choice *thread_choices_find(struct thread_choices *choices, uint32_t tid);
/* One that agrees with the process so far. NULL if too many live threads differ from it. */
struct thread_choice *thread_choices_add(struct thread_choices *choices, uint32_t tid,
					 struct window_view process);
/* Removes the choice for `tid` if it was made for an earlier thread. */
void thread_choices_drop_inherited(struct thread_choices *choices, uint32_t tid);

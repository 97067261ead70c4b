/*
 * Ranges that belong to a task, such as a coroutine or a greenlet, rather than to the thread that runs it.
 *
 * They are async ranges that name their parent: the range around them in their task or, for a task's
 * outermost, the one in which the task was made. Ranges that any API pushes while a task runs are given to
 * that task's innermost range. The reader builds the tree.
 */
#pragma once

#include "preload/record/annotated.h"

struct task_place {
	/* What `running` holds now. With NULL, as for a plain generator, the range is a plain async one. */
	const void *task;
	/* A word of the calling thread's that changes as tasks take turns, or NULL if there is none. */
	const void *const *running;
	uint64_t parent; /* the id of another task range of this process, or 0 */
};

/* For any async range of the category `user` or `python`. Never 0. */
uint64_t user_range_id(void);

/* `start` is of the kind RECORD_START. Returns the range's id. */
uint64_t task_range_start(const struct annotated *start, annotation_reader read,
			  const struct task_place *place);
/*
 * On any thread. `stop` is of the kind RECORD_STOP, and its values are added to the range. `task` is the one
 * at its start. Unless `true_task` is NULL, the range turned out to be that one's.
 */
void task_range_stop(const struct annotated *stop, annotation_reader read, uint64_t id, const void *task,
		     const void *true_task);
/* The calling thread's `running` is about to be freed. */
void task_forget_running(void);
/* The range that the thread pushes next in `channel` is part of this task range, as on a pool's thread. */
void task_range_adopt_next(uint8_t channel, uint64_t id);

/* For a listener: how many task ranges the other library has open, and the `running` of a new one or NULL. */
void task_hear_of(uint64_t open, const void *const *running);

/* A step of the general path: gives the argument that says whose the entry is. */
bool task_try_name(struct producer *self, const struct entry *entry, struct arg *arg);

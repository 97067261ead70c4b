/* A process's part of task_tree.h, for the reader's own files. */
#pragma once

#include "analysis/reader/internal.h"
#include "analysis/reader/task_tree.h"

struct tasks {
	struct task_node *ranges; /* by id */
	size_t range_count;
	struct task_node *pushed; /* by thread and time */
	size_t pushed_count;
	struct task_node **by_task; /* `ranges`, by task and time */
	void *labels;               /* a tsearch() tree */
};

/* task_survey.c: once the processes have their indexes. */
int tasks_survey(struct libtrace_reader *reader);
void tasks_free(struct tasks *tasks);

/* task_tree.c. The value of the event's argument number `place`, if it is of that type; else 0. */
uint64_t task_arg(const struct libtrace_event *event, size_t place, enum arg_type type);
struct task_node *tasks_find_range(const struct tasks *tasks, uint64_t id);
struct task_node *tasks_find_pushed(const struct tasks *tasks, uint32_t thread, int64_t ts_ns);
int tasks_order_by_id(const void *left, const void *right);
int tasks_order_by_place(const void *left, const void *right);
/* Gives a range the flag and the self time that the tree has for it. */
void task_settle(struct libtrace_event *range);

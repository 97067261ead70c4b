#include "preload/record/tasks.h"

static _Atomic uint64_t open_count;

uint64_t user_range_id(void)
{
	static _Atomic uint64_t starts;

	return atomic_fetch_add(&starts, 1) + 1;
}

static void follow(const void *const *running)
{
	struct producer *self = thread_own_producer();

	if (!self || self->running_task == running)
		return;
	self->running_task = running;
	producer_forget_epochs(self);
}

uint64_t task_range_start(const struct annotated *start, annotation_reader read,
			  const struct task_place *place)
{
	struct entry entry = entry_named(start->kind, start->channel, start->site, start->name);
	struct arg args[2 + ANNOTATIONS_MAX];

	entry.values[0] = user_range_id();
	if (place->task) {
		args[entry.arg_count++] = arg_make("", ARG_TASK, (uintptr_t)place->task);
		args[entry.arg_count++] = arg_make("", ARG_TASK_RANGE, place->parent);
	}
	annotated_read(&entry, args, start, read);
	event_record(&entry);
	if (place->task) {
		atomic_fetch_add(&open_count, 1);
		follow(place->running);
	}
	return entry.values[0];
}

void task_range_stop(const struct annotated *stop, annotation_reader read, uint64_t id, const void *task,
		     uint64_t innermost)
{
	(void)innermost;
	annotated_record_generally(stop, read, id);
	if (task)
		atomic_fetch_sub(&open_count, 1);
}

void task_range_adopt_next(uint8_t channel, uint64_t id)
{
	struct producer *self = thread_own_producer();

	this_thread.adopter = id;
	if (self)
		self->channels[channel].epoch = self->channels[channel].paused_epoch = EPOCH_NONE;
}

bool task_try_name(struct producer *self, const struct entry *entry, struct arg *arg)
{
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	if (!atomic_load(&open_count))
		self->running_task = NULL;
	if (kind != RECORD_PUSH && kind != RECORD_MARK)
		return false;
	*arg = this_thread.adopter
		       ? arg_make("", ARG_TASK_RANGE, this_thread.adopter)
		       : arg_make("", ARG_TASK, self->running_task ? (uintptr_t)*self->running_task : 0);
	this_thread.adopter = 0;
	return arg->bits;
}

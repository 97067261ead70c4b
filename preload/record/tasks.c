#include "preload/record/tasks.h"

#include "preload/record/listener.h"

static _Atomic uint64_t open_count;
static _Atomic uint64_t heard_count; /* of the library that this one listens to */

uint64_t user_range_id(void)
{
	/* A listener records the ids of two libraries. */
	static _Atomic uint64_t starts = LOADED_LATE ? 1ULL << 40 : 0;

	return atomic_fetch_add(&starts, 1) + 1;
}

static void follow(const void *const *running)
{
	struct producer *self = thread_own_producer();

	if (!self || !running || self->running_task == running)
		return;
	self->running_task = running;
	producer_forget_epochs(self);
}

void task_forget_running(void)
{
	const struct listener *other = listener_to(CATEGORY_USER);
	struct producer *self = thread_own_producer();

	if (other)
		other->forget_running();
	if (self)
		self->running_task = NULL;
}

void task_hear_of(uint64_t open, const void *const *running)
{
	atomic_store(&heard_count, open);
	if (running)
		follow(running);
}

static void count_open(uint8_t channel, uint64_t change, const void *const *running)
{
	uint64_t open = atomic_fetch_add(&open_count, change) + change;
	const struct listener *other = listener_to(channel);

	if (other)
		other->hear_of_tasks(open, running);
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
		count_open(start->channel, 1, place->running);
		follow(place->running);
	}
	return entry.values[0];
}

void task_range_stop(const struct annotated *stop, annotation_reader read, uint64_t id, const void *task,
		     const void *true_task)
{
	struct entry entry = entry_named(stop->kind, stop->channel, stop->site, stop->name);
	struct arg args[1 + ANNOTATIONS_MAX];

	entry.values[0] = id;
	if (true_task)
		args[entry.arg_count++] = arg_make("", ARG_TASK, (uintptr_t)true_task);
	annotated_read(&entry, args, stop, read);
	event_record(&entry);
	if (task)
		count_open(stop->channel, -1ULL, NULL);
}

void task_range_adopt_next(uint8_t channel, uint64_t id)
{
	const struct listener *other = listener_to(channel);
	struct producer *self = thread_own_producer();

	if (other)
		other->adopt_next(channel, id);
	this_thread.adopter = id;
	if (self)
		self->channels[channel].epoch = self->channels[channel].paused_epoch = EPOCH_NONE;
}

bool task_try_name(struct producer *self, const struct entry *entry, struct arg *arg)
{
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	/* Not at a start, which is likely a task's, and would have to close every fast path again. */
	if (kind != RECORD_START && !atomic_load(&open_count) && !(LOADED_LATE && atomic_load(&heard_count)))
		self->running_task = NULL;
	if (kind != RECORD_PUSH && kind != RECORD_MARK)
		return false;
	*arg = this_thread.adopter
		       ? arg_make("", ARG_TASK_RANGE, this_thread.adopter)
		       : arg_make("", ARG_TASK, self->running_task ? (uintptr_t)*self->running_task : 0);
	this_thread.adopter = 0;
	return arg->bits;
}

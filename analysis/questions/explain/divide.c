/*
 * Divides each sampled range's time into parts. It all starts as the gap, and moves from there to what covers
 * it. A backend's operators run while the thread is in ONNXIFI calls, so they take the place of those calls'
 * time.
 */
#include "analysis/model/operators.h"
#include "analysis/model/summary.h"
#include "analysis/questions/explain/tail.h"
#include "analysis/util/message.h"
#include "format/args.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	PART_NAME_BYTES = 4096,
	PART_PREFIX_BYTES = 64, /* the kind and the category */
	/* Past these, time stays with the ONNXIFI calls, and operators are nested in batches. */
	RUNS_MAX = 500000,
	BATCH_MAX = 100000
};

/* The instances that submitted one inference. */
struct submitters {
	struct instance **items;
	size_t count;
};

struct divider {
	struct tail *tail;
	struct tail_part *gap;
	struct tail_part *stall;
	struct dictionary runs;
	bool measuring; /* operators are only added up */
	const struct submitters *batch_owners;
	struct run_operators batch;
};

typedef void (*visitor)(struct divider *divider, struct instance *instance,
			const struct libtrace_event *event);

static struct tail_part *part_named(struct tail *tail, enum part_kind kind, const char *category,
				    const char *name)
{
	char key[PART_NAME_BYTES + PART_PREFIX_BYTES] = {(char)kind};
	char *key_name = stpcpy(key + 1, category) + 1;
	size_t size = strlen(name);
	char *end = mempcpy(key_name, name, size > PART_NAME_BYTES ? text_fit(name, PART_NAME_BYTES) : size);
	struct tail_part *part = dictionary_find(&tail->parts, key, (size_t)(end - key));

	if (part)
		return part;
	if (tail->parts.count >= SUMMARY_NAMES_MAX)
		end = stpcpy(key_name, OTHER_NAMES);
	part = dictionary_get(&tail->parts, key, (size_t)(end - key));
	part->kind = kind;
	part->category = dictionary_key(&tail->parts, part, NULL) + 1;
	part->name = part->category + (key_name - key - 1);
	return part;
}

static struct tail_part *part_of(struct divider *divider, const struct libtrace_event *range)
{
	struct libtrace_label *label = range->label;

	if (!label->memo)
		label->memo = part_named(divider->tail, is_backend_event(range) ? PART_OPERATOR : PART_RANGE,
					 label->category, label->name);
	return label->memo;
}

static void credit(const struct divider *divider, const struct instance *instance, struct tail_part *part,
		   struct amount amount)
{
	struct amount *mean = &part->groups[instance->group];
	double size = (double)divider->tail->sizes[instance->group];

	mean->ns += amount.ns / size;
	mean->waiting_ns += amount.waiting_ns / size;
	mean->calls += amount.calls / size;
}

static void move(const struct divider *divider, const struct instance *instance, struct tail_part *from,
		 struct tail_part *to, struct amount amount)
{
	credit(divider, instance, from, (struct amount){-amount.ns, -amount.waiting_ns, 0});
	credit(divider, instance, to, amount);
}

static bool is_inside(const struct instance *instance, const struct libtrace_event *event)
{
	/* A range is not a part of itself, but an inference may begin with the call that submits it. */
	int64_t from_ns = instance->ts_ns + !(event->flags & LIBTRACE_ASYNC);

	return instance->holds_thread && event->ts_ns >= from_ns &&
	       event->ts_ns < instance->ts_ns + instance->dur_ns;
}

static bool begins_by(const struct instance *instance, const struct libtrace_event *event)
{
	if (instance->process != event->process)
		return instance->process->index < event->process->index;
	return instance->thread != event->thread ? instance->thread < event->thread
						 : instance->ts_ns <= event->ts_ns;
}

/* Visits the instances within which the event began. */
static void each_owner(struct divider *divider, const struct libtrace_event *event, visitor visit)
{
	size_t low = 0;
	size_t high = divider->tail->instance_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (begins_by(&divider->tail->instances[middle], event))
			low = middle + 1;
		else
			high = middle;
	}
	while (low--) {
		struct instance *instance = &divider->tail->instances[low];

		if (instance->process != event->process || instance->thread != event->thread ||
		    instance->reach_ns <= event->ts_ns)
			break;
		if (is_inside(instance, event))
			visit(divider, instance, event);
	}
}

/* The range in whose self time the event lies; NULL for the instance itself. */
static const struct libtrace_event *holder_of(const struct instance *instance,
					      const struct libtrace_event *event)
{
	do
		event = event->parent;
	while (event && event->flags & LIBTRACE_FORWARDED);
	return event && is_inside(instance, event) ? event : NULL;
}

/* A range of another API may outlast the instance. */
static double time_inside(const struct instance *instance, const struct libtrace_event *event)
{
	return fmin((double)event->self_ns, (double)(instance->ts_ns + instance->dur_ns - event->ts_ns));
}

static bool is_call(const struct libtrace_event *range)
{
	return range && !strcmp(range->label->category, "onnxifi");
}

static void tie_run(struct divider *divider, struct instance *instance, uint64_t run)
{
	uint64_t key[] = {instance->process->index, run};
	struct submitters *submitters;

	if (divider->runs.count >= RUNS_MAX)
		return;
	submitters = dictionary_get(&divider->runs, key, sizeof(key));
	*APPEND(submitters->items, submitters->count) = instance;
}

static void tie_to(struct divider *divider, struct instance *instance, const struct libtrace_event *event)
{
	if (event->type == LIBTRACE_STALL)
		instance->stalled_ns +=
			is_call(holder_of(instance, event)) ? time_inside(instance, event) : 0;
	else if (is_inference(event))
		tie_run(divider, instance, integer_arg(event, "run"));
	else
		instance->call_ns += time_inside(instance, event);
}

static int tie_event(const struct libtrace_event *event, void *divider)
{
	if (event->type == LIBTRACE_STALL || (is_call(event) && !(event->flags & LIBTRACE_FORWARDED)))
		each_owner(divider, event, tie_to);
	return 0;
}

/* Operators on several lanes, or of a run that nobody waits for, can add up to more than they cost. */
static double time_in_operators(const struct instance *instance)
{
	double room_ns = instance->run ? (double)instance->dur_ns : instance->call_ns - instance->stalled_ns;

	return fmax(0, fmin(instance->operator_ns, room_ns));
}

static void take_operator(struct divider *divider, struct instance *instance, const struct run_operator *op)
{
	double ns = (double)op->self_ns;

	if (divider->measuring)
		instance->operator_ns += ns;
	else
		move(divider, instance, divider->gap, op->tag,
		     (struct amount){ns * time_in_operators(instance) / fmax(1, instance->operator_ns), 0,
				     1});
}

static void finish_batch(struct divider *divider)
{
	run_operators_nest(&divider->batch);
	for (size_t i = 0; i < divider->batch.count; i++)
		for (size_t owner = 0; owner < divider->batch_owners->count; owner++)
			take_operator(divider, divider->batch_owners->items[owner], &divider->batch.items[i]);
	run_operators_clear(&divider->batch);
}

/* A run's operators are recorded together. */
static int batch_operator(const struct libtrace_event *event, void *context)
{
	struct divider *divider = context;
	const struct submitters *owners;

	if (!is_backend_event(event) || (!event->dur_ns && integer_arg(event, "instant")))
		return 0;
	owners = dictionary_find(&divider->runs,
				 (uint64_t[]){event->process->index, integer_arg(event, "run")},
				 2 * sizeof(uint64_t));
	if (!owners)
		return 0;
	if (owners != divider->batch_owners || divider->batch.count == BATCH_MAX)
		finish_batch(divider);
	divider->batch_owners = owners;
	run_operators_add(&divider->batch, event, part_of(divider, event));
	return 0;
}

static void measure_operators(struct divider *divider)
{
	struct tail *tail = divider->tail;

	for (size_t i = 0; i < tail->instance_count; i++)
		if (tail->instances[i].run)
			tie_run(divider, &tail->instances[i], tail->instances[i].run);
	tail_read(tail, LIBTRACE_RANGE | LIBTRACE_STALL, tie_event, divider);
	divider->measuring = true;
	tail_read(tail, LIBTRACE_RANGE, batch_operator, divider);
	finish_batch(divider);
	divider->measuring = false;
}

static void divide_at(struct divider *divider, struct instance *instance, const struct libtrace_event *event)
{
	const struct libtrace_event *holder = holder_of(instance, event);
	struct tail_part *outer = holder ? part_of(divider, holder) : divider->gap;
	double ns = time_inside(instance, event);
	struct tail_part *part;

	if (event->type == LIBTRACE_STALL) {
		move(divider, instance, outer, divider->stall,
		     (struct amount){ns, instance->waiting_ns >= 0 ? ns : 0, 1});
		return;
	}
	part = part_of(divider, event);
	if (is_call(event))
		ns *= 1 - time_in_operators(instance) / fmax(1, instance->call_ns);
	move(divider, instance, divider->gap, part, (struct amount){ns, 0, 1});
	/* This includes its children's waiting, which they take from it in the same way. */
	if (instance->waiting_ns >= 0)
		move(divider, instance, outer, part,
		     (struct amount){0, fmax(0, (double)waiting_ns_of(event)), 0});
}

static int divide_event(const struct libtrace_event *event, void *divider)
{
	if (event->flags & LIBTRACE_ASYNC)
		return batch_operator(event, divider);
	if (!(event->flags & LIBTRACE_FORWARDED))
		each_owner(divider, event, divide_at);
	return 0;
}

void tail_divide(struct tail *tail)
{
	struct divider divider = {.tail = tail, .runs = {.value_size = sizeof(struct submitters)}};

	tail->parts.value_size =
		sizeof(struct tail_part) + (GROUP_WORST + tail->worst_count) * sizeof(struct amount);
	divider.gap = part_named(tail, PART_GAP, "", "(uncovered)");
	divider.stall = part_named(tail, PART_STALL, "", "(tracer stalls)");
	for (size_t i = 0; i < tail->instance_count; i++) {
		const struct instance *instance = &tail->instances[i];

		credit(&divider, instance, divider.gap,
		       (struct amount){(double)instance->dur_ns, fmax(0, (double)instance->waiting_ns), 0});
	}
	if (tail->has_operators)
		measure_operators(&divider);
	tail_read(tail, LIBTRACE_RANGE | LIBTRACE_STALL, divide_event, &divider);
	finish_batch(&divider);
	for (size_t i = 0; i < divider.runs.count; i++)
		free(((struct submitters *)divider.runs.values[i])->items);
	dictionary_free(&divider.runs);
}

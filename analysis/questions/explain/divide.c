/*
 * Divides the time of each range that was picked into parts. At first all of it counts as uncovered. Each
 * range found inside then moves its self time from there to the part with its name. A backend's operators
 * work while the thread is in ONNXIFI calls, so they take the place of those calls' time.
 *
 * The ranges of tasks take their turns first, as turns.h tells. What a task has pushed then moves its self
 * time out of the turns that it lies in.
 *
 * Each range knows its own self time even if its children were overwritten or damaged, so what is left over
 * in the end is theirs. But what was dropped counts as the self time of any range around it.
 *
 * These passes go in order: the means are sums of fractions, whose last digit depends on it.
 */
#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/model/operators.h"
#include "analysis/model/pass.h"
#include "analysis/questions/explain/tail.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Past this, time stays with the ONNXIFI calls. */
enum {
	INFERENCES_MAX = 500000
};

/* The instances that submitted one inference. */
struct submitters {
	struct instance **items;
	size_t count;
};

struct divider {
	struct tail *tail;
	struct tail_part *uncovered;
	struct tail_part *stall;
	struct dictionary inferences;
	bool measuring; /* operators are only added up */
	struct operators operators;
};

typedef void (*visitor)(struct divider *divider, struct instance *instance,
			const struct libtrace_event *event);

static struct tail_part *own_part(struct tail *tail, enum part_kind kind, const char *name)
{
	return rows_force(&tail->parts, (struct row_key){.name = name, .scope = kind});
}

static struct tail_part *part_of(struct divider *divider, const struct libtrace_event *range)
{
	struct libtrace_label *label = range->label;

	if (!label->memo)
		label->memo = rows_get_or_other(
			&divider->tail->parts,
			key_of_label(label, is_backend_event(range) ? PART_OPERATOR : PART_RANGE));
	return label->memo;
}

static void credit(const struct divider *divider, const struct instance *instance, struct tail_part *part,
		   struct cost cost)
{
	struct cost *mean = &part->groups[instance->group];
	double size = (double)divider->tail->sizes[instance->group];

	mean->ns += cost.ns / size;
	mean->waiting_ns += cost.waiting_ns / size;
	mean->calls += cost.calls / size;
}

static void move(const struct divider *divider, struct instance *instance, struct tail_part *from,
		 struct tail_part *to, struct cost cost)
{
	credit(divider, instance, from, (struct cost){-cost.ns, -cost.waiting_ns, 0});
	credit(divider, instance, to, cost);
	instance->covered_ns += from == divider->uncovered ? cost.ns : 0;
}

/* What lies inside it may be incomplete, or another's. */
static bool is_indivisible(const struct instance *instance)
{
	return instance->is_shared || (instance->gap && instance->gap->kind == GAP_DROPPED);
}

/* Its self time is then no evidence. */
static bool may_lack_parts(const struct instance *instance)
{
	return is_indivisible(instance) || (instance->gap && instance->gap->kind == GAP_MISSING_NODES);
}

static bool is_inside(const struct instance *instance, const struct libtrace_event *event)
{
	/* A range is not a part of itself, but an inference may begin with the call that submits it. */
	int64_t from_ns = instance->ts_ns + !(event->flags & LIBTRACE_ASYNC);

	return instance->holds_thread && event->ts_ns >= from_ns &&
	       event->ts_ns < instance->ts_ns + instance->dur_ns;
}

/* Visits the instances that hold the event's task, but not its thread. */
static void each_task_owner(struct divider *divider, const struct libtrace_event *event, visitor visit)
{
	struct instance *first = divider->tail->instances;

	for (const struct task_node *node = task_around(event); node; node = node->holder) {
		size_t count = instances_up_to(first, divider->tail->instance_count, event->process,
					       node->thread, node->ts_ns);

		for (; count && first[count - 1].ts_ns == node->ts_ns; count--) {
			struct instance *instance = &first[count - 1];

			if (instance->node == node && !is_indivisible(instance) &&
			    !(instance->holds_thread && instance->thread == event->thread))
				visit(divider, instance, event);
		}
	}
}

/* Visits the instances within which the event began. */
static void each_owner(struct divider *divider, const struct libtrace_event *event, visitor visit)
{
	struct instance *first = divider->tail->instances;
	size_t count = instances_up_to(first, divider->tail->instance_count, event->process, event->thread,
				       event->ts_ns);
	struct instance *instance = count ? first + count - 1 : NULL;

	each_task_owner(divider, event, visit);
	while (instance && instance->process == event->process && instance->thread == event->thread) {
		if (reach_of(instance) <= event->ts_ns) {
			instance = instance->longer;
			continue;
		}
		if (is_inside(instance, event) && !is_indivisible(instance))
			visit(divider, instance, event);
		instance = instance > first ? instance - 1 : NULL;
	}
}

/* The range in whose self time the event lies; NULL for the instance itself. */
static const struct libtrace_event *holder_of(const struct instance *instance,
					      const struct libtrace_event *event)
{
	event = range_holder(event);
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

static void tie_inference(struct divider *divider, struct instance *instance, uint64_t inference)
{
	uint64_t key[] = {instance->process->index, inference};
	struct submitters *submitters;

	if (divider->inferences.count >= INFERENCES_MAX)
		return;
	submitters = dictionary_get(&divider->inferences, key, sizeof(key));
	*APPEND(submitters->items, submitters->count) = instance;
}

static void tie_to(struct divider *divider, struct instance *instance, const struct libtrace_event *event)
{
	if (event->type == LIBTRACE_STALL)
		instance->stalled_ns +=
			is_call(holder_of(instance, event)) ? time_inside(instance, event) : 0;
	else if (is_inference(event))
		tie_inference(divider, instance, integer_arg(event, "run"));
	else
		instance->call_ns += time_inside(instance, event);
}

static int tie_event(const struct libtrace_event *event, void *divider)
{
	if (event->type == LIBTRACE_STALL || (is_call(event) && !(event->flags & LIBTRACE_FORWARDED)))
		each_owner(divider, event, tie_to);
	return 0;
}

/* Operators on several lanes, or of an inference that nobody waits for, can add up to more than they cost. */
static double time_in_operators(const struct instance *instance)
{
	double room_ns =
		instance->inference ? (double)instance->dur_ns : instance->call_ns - instance->stalled_ns;

	return fmax(0, fmin(instance->operator_ns, room_ns));
}

static void take_operator(const struct backend_operator *op, uint64_t submitters, void *context)
{
	const struct submitters *owners = (const struct submitters *)(uintptr_t)submitters;
	struct divider *divider = context;
	double ns = (double)op->self_ns;

	for (size_t i = 0; i < owners->count; i++) {
		struct instance *instance = owners->items[i];

		if (divider->measuring)
			instance->operator_ns += ns;
		else
			move(divider, instance, divider->uncovered, op->row,
			     (struct cost){ns * time_in_operators(instance) / fmax(1, instance->operator_ns),
					   0, 1});
	}
}

static int add_operator(const struct libtrace_event *event, void *context)
{
	struct divider *divider = context;
	const struct submitters *owners;

	if (!is_backend_event(event) || (!event->dur_ns && integer_arg(event, "instant")))
		return 0;
	owners = dictionary_find(&divider->inferences,
				 (uint64_t[]){event->process->index, integer_arg(event, "run")},
				 2 * sizeof(uint64_t));
	if (owners)
		operators_add(&divider->operators, event, (uintptr_t)owners, part_of(divider, event));
	return 0;
}

static int measure_operators(struct divider *divider)
{
	struct tail *tail = divider->tail;
	int result;

	for (size_t i = 0; i < tail->instance_count; i++)
		if (tail->instances[i].inference && !is_indivisible(&tail->instances[i]))
			tie_inference(divider, &tail->instances[i], tail->instances[i].inference);
	divider->measuring = true;
	result = pass_in_order(tail->reader, LIBTRACE_RANGE | LIBTRACE_STALL, tie_event, divider)
			 ?: pass_in_order(tail->reader, LIBTRACE_RANGE, add_operator, divider);
	operators_flush(&divider->operators);
	divider->measuring = false;
	return result;
}

/* A pushed range in the tree has its own event, which claims its time as any other does. */
static struct tail_part *part_of_turn(struct divider *divider, const struct instance *instance,
				      const struct task_node *node)
{
	return node == instance->node || !node->id || !node->is_kept
		       ? divider->uncovered
		       : rows_get_or_other(&divider->tail->parts, key_of_label(node->label, PART_RANGE));
}

struct turn_taker {
	struct divider *divider;
	struct instance *instance;
};

static void count_call(const struct task_node *node, void *context)
{
	struct turn_taker *taker = context;
	struct tail_part *part = part_of_turn(taker->divider, taker->instance, node);

	if (part != taker->divider->uncovered)
		credit(taker->divider, taker->instance, part, (struct cost){.calls = 1});
}

/* The thread's time off the CPU is taken to be spread evenly, since it cannot be told by task. */
static void take_turns(struct divider *divider, struct instance *instance)
{
	double waiting = fmax(0, (double)instance->waiting_ns) / fmax(1, (double)instance->dur_ns);

	instance->turns = turns_of(instance->node, count_call, &(struct turn_taker){divider, instance});
	for (size_t i = 0; i < instance->turns.count; i++) {
		const struct turn *turn = &instance->turns.items[i];
		struct tail_part *part = part_of_turn(divider, instance, turn->node);

		if (part != divider->uncovered)
			move(divider, instance, divider->uncovered, part,
			     (struct cost){turn->left_ns, waiting * turn->left_ns, 0});
	}
}

static void claim_turns(struct divider *divider, struct instance *instance,
			const struct libtrace_event *range, double ns)
{
	const struct turns *turns = &instance->turns;
	struct tail_part *part = part_of(divider, range);
	int64_t end_ns = range->ts_ns + range->dur_ns;

	credit(divider, instance, part, (struct cost){.calls = (double)range_calls(range)});
	for (size_t i = turn_before(turns, end_ns);
	     ns > 0 && i < turns->count && turns->items[i].to_ns > range->ts_ns; i++) {
		struct turn *turn = &turns->items[i];
		double common_ns = (double)(MIN(turn->to_ns, end_ns) - MAX(turn->from_ns, range->ts_ns));
		double taken_ns = fmin(fmin(ns, common_ns), turn->left_ns);

		move(divider, instance, part_of_turn(divider, instance, turn->node), part,
		     (struct cost){taken_ns, 0, 0});
		turn->left_ns -= taken_ns;
		ns -= taken_ns;
	}
}

static void divide_at(struct divider *divider, struct instance *instance, const struct libtrace_event *event)
{
	const struct libtrace_event *holder = holder_of(instance, event);
	struct tail_part *outer = holder ? part_of(divider, holder) : divider->uncovered;
	double ns = time_inside(instance, event);
	struct tail_part *part;

	if (event->type == LIBTRACE_STALL) {
		move(divider, instance, outer, divider->stall,
		     (struct cost){ns, instance->waiting_ns >= 0 ? ns : 0, 1});
		return;
	}
	part = part_of(divider, event);
	if (is_call(event))
		ns *= 1 - time_in_operators(instance) / fmax(1, instance->call_ns);
	if (instance->node && !task_node_of(event))
		claim_turns(divider, instance, event, ns);
	else
		move(divider, instance, divider->uncovered, part,
		     (struct cost){ns, 0, (double)range_calls(event)});
	/* This includes its children's waiting, which they take from it in the same way. */
	if (instance->waiting_ns >= 0)
		move(divider, instance, outer, part,
		     (struct cost){0, fmax(0, (double)waiting_ns_of(event)), 0});
}

static int divide_event(const struct libtrace_event *event, void *divider)
{
	if (event->flags & LIBTRACE_ASYNC)
		return add_operator(event, divider);
	/* The self time of another API's leaked push lies mostly in later ranges. */
	if (!(event->flags & LIBTRACE_FORWARDED) &&
	    !(event->flags & LIBTRACE_OPEN && event->self_ns < event->dur_ns))
		each_owner(divider, event, divide_at);
	return 0;
}

static void settle_missing(struct divider *divider, struct instance *instance)
{
	double left_ns = (double)instance->dur_ns - instance->covered_ns;
	bool has_parts = instance->holds_thread || instance->inference || instance->node;

	if (may_lack_parts(instance) && has_parts)
		move(divider, instance, divider->uncovered, divider->tail->missing,
		     (struct cost){left_ns, fmax(0, (double)instance->waiting_ns), 0});
	else if (instance->gap && has_parts)
		move(divider, instance, divider->uncovered, divider->tail->missing,
		     (struct cost){fmax(0, left_ns - (double)instance->self_ns), 0, 0});
}

static int divide(struct tail *tail, bool fold_digits)
{
	struct divider divider = {.tail = tail,
				  .inferences = {.value_size = sizeof(struct submitters)},
				  .operators = {.take = take_operator, .context = &divider}};
	int result;

	dictionary_free(&tail->parts.all);
	tail->parts = (struct rows){.limit = NAMES_MAX, .fold_digits = fold_digits};
	tail->parts.all.value_size =
		sizeof(struct tail_part) + (GROUP_WORST + tail->worst_count) * sizeof(struct cost);
	divider.uncovered = own_part(tail, PART_UNCOVERED, "(uncovered)");
	divider.stall = own_part(tail, PART_STALL, "(tracer stalls)");
	tail->missing = own_part(tail, PART_MISSING, "(not recorded)");
	for (size_t i = 0; i < tail->instance_count; i++) {
		struct instance *instance = &tail->instances[i];

		instance->covered_ns = instance->call_ns = instance->stalled_ns = instance->operator_ns = 0;
		credit(&divider, instance, divider.uncovered,
		       (struct cost){(double)instance->dur_ns, fmax(0, (double)instance->waiting_ns), 0});
		if (instance->node && !is_indivisible(instance))
			take_turns(&divider, instance);
	}
	result = tail->has_operators ? measure_operators(&divider) : 0;
	result = result
			 ?: pass_in_order(tail->reader, LIBTRACE_RANGE | LIBTRACE_STALL, divide_event,
					  &divider);
	operators_flush(&divider.operators);
	for (size_t i = 0; i < tail->instance_count; i++) {
		settle_missing(&divider, &tail->instances[i]);
		free(tail->instances[i].turns.items);
	}
	for (size_t i = 0; i < divider.inferences.count; i++)
		free(((struct submitters *)divider.inferences.values[i])->items);
	dictionary_free(&divider.inferences);
	return result;
}

int tail_divide(struct tail *tail)
{
	return divide(tail, false) ?: tail->parts.overflowed ? divide(tail, true) : 0;
}

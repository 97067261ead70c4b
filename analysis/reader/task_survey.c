/*
 * Builds a process's tree of tasks. The first reading finds its nodes. The second finds what each has pushed,
 * since a self time is what neither that nor the nodes that it holds cover, and those may overlap.
 */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/survey.h"
#include "analysis/reader/tasks.h"
#include "analysis/util/sorter.h"

#include <search.h>
#include <stdlib.h>

enum {
	SURVEY_MAX_BYTES = 512 << 20,
	SORTER_BYTES = 16 << 20,
	/* A task that makes its own successor would otherwise be as deep as the program is old. */
	DEPTH_MAX = 100,
	/* How many times as long as it outlasts an ancestor a range must have run within it, to be held by
	 * it. */
	WITHIN_PER_OVERRUN = 4
};

struct stop {
	uint64_t id;
	int64_t ts_ns;
	uint64_t task; /* or 0 */
};

struct cover {
	uint64_t node;
	uint64_t from_ns;
	int64_t to_ns;
};

struct survey {
	struct chunk_reader *chunks;
	struct trace *trace;
	struct tasks *tasks;
	struct survey_room room;
	struct stop *stops;
	size_t stop_count;
	struct sorter covers;
};

static int compare_labels(const void *left, const void *right)
{
	const struct libtrace_label *a = left;
	const struct libtrace_label *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->source, b->source) ?: ORDER(a->category, b->category);
}

/* Makes the label's memo a copy that outlives the chunk. */
static int keep_label(struct survey *survey, struct libtrace_label *label)
{
	struct libtrace_label **found =
		label->memo ? NULL : tfind(label, &survey->tasks->labels, compare_labels);
	size_t bytes = sizeof(*label) + strlen(label->name) + strlen(label->source) + 2;
	struct libtrace_label *copy;

	if (found)
		label->memo = *found;
	if (label->memo)
		return 0;
	copy = malloc(bytes);
	if (copy) {
		char *texts = (char *)(copy + 1);

		*copy = (struct libtrace_label){.category = label->category, .name = texts};
		copy->source = strcpy(stpcpy(texts, label->name) + 1, label->source);
	}
	label->memo = survey_adopt(&survey->tasks->labels, copy, compare_labels);
	return survey_account(&survey->room, label->memo, 2 * bytes);
}

static int add_node(struct survey *survey, struct task_node **nodes, size_t *count,
		    const struct libtrace_event *start, struct task_origin origin)
{
	int result = keep_label(survey, start->label)
			     ?: survey_account(&survey->room, ARRAY_GROW(*nodes, *count),
					       sizeof(**nodes) + 2 * sizeof(void *));
	bool is_async = start->flags & LIBTRACE_ASYNC;

	if (result)
		return result;
	(*nodes)[(*count)++] = (struct task_node){.origin = origin,
						  .label = start->label->memo,
						  .ts_ns = start->ts_ns,
						  .end_ns = survey->trace->process.last_ns,
						  .id = is_async ? start->id : 0,
						  .task = is_async ? task_arg(start, 0, ARG_TASK) : 0,
						  .thread = start->thread,
						  .tid = start->tid,
						  .is_kept = label_of(start)->passes,
						  .in_scope = label_of(start)->is_scope};
	return 0;
}

/* Adds the pushed ranges that are open now, but for those that the node before has brought. */
static int add_pushed(struct survey *survey, const struct decoder *decoder)
{
	struct tasks *tasks = survey->tasks;
	const struct task_node *last = tasks->pushed_count ? &tasks->pushed[tasks->pushed_count - 1] : NULL;
	int64_t known_ns = last && last->thread == decoder->thread.thread ? last->ts_ns : INT64_MIN;
	size_t first = decoder->open_count;
	int result = 0;

	while (first && decoder->open[first - 1].ts_ns > known_ns)
		first--;
	for (size_t i = first; i < decoder->open_count && !result; i++)
		result = add_node(survey, &tasks->pushed, &tasks->pushed_count, &decoder->open[i],
				  (struct task_origin){0, i ? decoder->open[i - 1].ts_ns : 0});
	return result;
}

static int take_end(const struct libtrace_event *end, void *chunks)
{
	const struct decoder *decoder = &((struct chunk_reader *)chunks)->decoder;
	struct survey *survey = ((struct chunk_reader *)chunks)->context;
	struct task_origin origin = {task_arg(end, 1, ARG_TASK_RANGE), 0};
	int result = 0;

	if (label_of(end)->channel != CATEGORY_USER && label_of(end)->channel != CATEGORY_PYTHON)
		return 0;
	if ((label_of(end)->kind & RECORD_KIND_MASK) == RECORD_STOP)
		return SURVEY_APPEND(&survey->room, survey->stops, survey->stop_count,
				     (struct stop){end->id, end->ts_ns, task_arg(end, 0, ARG_TASK)});
	if (!task_arg(end, 0, ARG_TASK) || !end->id)
		return 0;
	/* One that began in a pause is recorded later, and wherever its thread then is. */
	if (!origin.parent_id && decoder->open_count && !(end->flags & LIBTRACE_CUT)) {
		origin.around_ns = decoder->open[decoder->open_count - 1].ts_ns;
		result = add_pushed(survey, decoder);
	}
	return result ?: add_node(survey, &survey->tasks->ranges, &survey->tasks->range_count, end, origin);
}

/* A parent lies earlier in its array, or is a pushed range, so a file cannot make a cycle. */
static void link_to_parent(const struct tasks *tasks, struct task_node *node)
{
	struct task_origin origin = node->origin;
	const struct task_node *parent;

	parent = origin.parent_id
			 ? (origin.parent_id < node->id ? tasks_find_range(tasks, origin.parent_id) : NULL)
		 : origin.around_ns < node->ts_ns ? tasks_find_pushed(tasks, node->thread, origin.around_ns)
						  : NULL;
	node->parent = parent && parent->depth < DEPTH_MAX ? parent : NULL;
	node->holder = NULL;
	node->depth = node->parent ? parent->depth + 1 : 0;
	node->in_scope |= parent && parent->in_scope;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task_node *a = *(const struct task_node *const *)left;
	const struct task_node *b = *(const struct task_node *const *)right;

	return ORDER(a->task, b->task) ?: ORDER(a->ts_ns, b->ts_ns) ?: ORDER(a->id, b->id);
}

static void sort_pushed(struct tasks *tasks)
{
	size_t count = tasks->pushed_count;

	if (!count)
		return;
	qsort(tasks->pushed, count, sizeof(struct task_node), tasks_order_by_place);
	tasks->pushed_count = 1;
	for (size_t i = 1; i < count; i++)
		if (tasks_order_by_place(&tasks->pushed[i], &tasks->pushed[tasks->pushed_count - 1]))
			tasks->pushed[tasks->pushed_count++] = tasks->pushed[i];
}

static size_t node_count(const struct tasks *tasks)
{
	return tasks->pushed_count + tasks->range_count;
}

/* Parents come before their children. */
static struct task_node *node_at(const struct tasks *tasks, size_t index)
{
	return index < tasks->pushed_count ? &tasks->pushed[index]
					   : &tasks->ranges[index - tasks->pushed_count];
}

static int link_nodes(struct survey *survey)
{
	struct tasks *tasks = survey->tasks;

	sort_pushed(tasks);
	qsort(tasks->ranges, tasks->range_count, sizeof(struct task_node), tasks_order_by_id);
	for (size_t i = 0; i < node_count(tasks); i++)
		link_to_parent(tasks, node_at(tasks, i));
	for (size_t i = 0; i < survey->stop_count; i++) {
		const struct stop *stop = &survey->stops[i];
		struct task_node *node = tasks_find_range(tasks, stop->id);

		if (!node)
			continue;
		node->end_ns = stop->ts_ns > node->ts_ns ? stop->ts_ns : node->ts_ns;
		node->task = stop->task ?: node->task;
	}
	if (!array_resize(&tasks->by_task, tasks->range_count, sizeof(struct task_node *)))
		return survey_account(&survey->room, NULL, 0);
	for (size_t i = 0; i < tasks->range_count; i++)
		tasks->by_task[i] = &tasks->ranges[i];
	qsort(tasks->by_task, tasks->range_count, sizeof(struct task_node *), compare_tasks);
	return 0;
}

static void add_cover(struct survey *survey, const struct task_node *node, int64_t from_ns, int64_t to_ns)
{
	if (node)
		sorter_add(&survey->covers, &(struct cover){(uintptr_t)node, (uint64_t)from_ns, to_ns});
}

static int take_pushed(const struct libtrace_event *range, void *context)
{
	struct survey *survey = context;
	struct task_node *node = (struct task_node *)task_node_of(range);
	const struct libtrace_event *outer = range->parent;
	int64_t end_ns = range->ts_ns + range->dur_ns;

	if (range->flags & LIBTRACE_ASYNC)
		return 0;
	if (node)
		node->end_ns = end_ns;
	add_cover(survey, task_parent(range), range->ts_ns, end_ns);
	add_cover(survey, outer ? tasks_find_pushed(survey->tasks, range->thread, outer->ts_ns) : NULL,
		  range->ts_ns, end_ns);
	return 0;
}

static int ignore_end(const struct libtrace_event *end, void *chunks)
{
	(void)end;
	(void)chunks;
	return 0;
}

static int compare_ends(const void *left, const void *right)
{
	const struct task_node *a = *(const struct task_node *const *)left;
	const struct task_node *b = *(const struct task_node *const *)right;

	return ORDER(a->end_ns, b->end_ns) ?: ORDER(b->ts_ns, a->ts_ns) ?: ORDER(a->id, b->id);
}

/* A task that has handed over its result may still be tidying up, as a handler behind Starlette's middleware
 * is. */
static bool may_have_waited(const struct task_node *ancestor, const struct task_node *node)
{
	return node->end_ns <= ancestor->end_ns ||
	       node->end_ns - ancestor->end_ns <= (ancestor->end_ns - node->ts_ns) / WITHIN_PER_OVERRUN;
}

/* What a range runs beyond its holder is taken from the nearest ancestor that it does not outlast. */
static void cover_overrun(struct survey *survey, const struct task_node *node)
{
	const struct task_node *outer = node->holder;

	while (outer && outer->end_ns < node->end_ns)
		outer = outer->parent;
	if (outer != node->holder)
		add_cover(survey, outer, node->holder->end_ns, node->end_ns);
}

static int find_holders(struct survey *survey)
{
	size_t count = node_count(survey->tasks);
	struct task_node **by_end = calloc(count, sizeof(struct task_node *));

	if (!by_end)
		return survey_account(&survey->room, NULL, 0);
	for (size_t i = 0; i < count; i++)
		by_end[i] = node_at(survey->tasks, i);
	qsort(by_end, count, sizeof(struct task_node *), compare_ends);
	for (size_t i = 0; i < count; i++) {
		struct task_node *node = by_end[i];
		struct task_node *holder = (struct task_node *)node->parent;

		node->self_ns = node->end_ns - node->ts_ns;
		while (holder && !may_have_waited(holder, node))
			holder = (struct task_node *)holder->parent;
		if (!holder)
			continue;
		node->holder = holder;
		node->held_before = holder->last_held;
		holder->last_held = node;
		add_cover(survey, holder, node->ts_ns, node->end_ns);
		cover_overrun(survey, node);
	}
	free(by_end);
	return 0;
}

static int subtract_covers(struct survey *survey)
{
	struct task_node *node = NULL;
	int64_t covered_until_ns = 0;

	sorter_sort(&survey->covers);
	for (const struct cover *cover; (cover = sorter_next(&survey->covers));) {
		int64_t from_ns = (int64_t)cover->from_ns;
		int64_t to_ns;

		if (!node || cover->node != (uintptr_t)node) {
			node = (struct task_node *)(uintptr_t)cover->node;
			covered_until_ns = node->ts_ns;
		}
		from_ns = from_ns > covered_until_ns ? from_ns : covered_until_ns;
		to_ns = cover->to_ns < node->end_ns ? cover->to_ns : node->end_ns;
		if (to_ns > from_ns) {
			node->self_ns -= to_ns - from_ns;
			covered_until_ns = to_ns;
		}
	}
	return survey->covers.error ? reader_fail(survey->trace->reader, "%s", survey->covers.message) : 0;
}

static bool is_surveyed(const struct trace *trace, const struct chunk *chunk, unsigned flags)
{
	return chunk->kind == CHUNK_EVENTS && (chunk->flags & flags) == flags &&
	       (int64_t)chunk->last_ns >= trace->async_from_ns;
}

static int read_chunks(struct survey *survey, unsigned flags, unsigned types, libtrace_handler on_async_end)
{
	struct trace *trace = survey->trace;
	int result = 0;

	survey->chunks->decoder.types = types;
	survey->chunks->decoder.on_async_end = on_async_end;
	for (size_t i = 0; i < trace->chunk_count && !result; i++)
		if (is_surveyed(trace, &trace->chunks[i], flags))
			result = chunk_reader_decode(survey->chunks, trace, &trace->chunks[i]);
	return result;
}

static int survey_trace(struct survey *survey)
{
	struct trace *trace = survey->trace;
	int result;

	survey->tasks = calloc(1, sizeof(struct tasks));
	result = survey_account(&survey->room, survey->tasks, 0)
			 ?: read_chunks(survey, CHUNK_HAS_ASYNC, 0, take_end);
	if (!result && survey->tasks->range_count && !(result = link_nodes(survey))) {
		trace->tasks = survey->tasks;
		result = read_chunks(survey, 0, LIBTRACE_RANGE, ignore_end) ?: find_holders(survey)
										  ?: subtract_covers(survey);
	}
	if (!trace->tasks)
		tasks_free(survey->tasks);
	if (result == SURVEY_TOO_LARGE)
		reader_warn(
			trace->reader,
			"%s: with it, the ranges of tasks would need more than %d MiB, so its own have no parents, "
			"and their self times are too long; read fewer processes, or record a shorter window",
			trace->process.path, SURVEY_MAX_BYTES >> 20);
	return result < 0 ? -1 : 0;
}

static bool has_tasks(const struct trace *trace)
{
	for (size_t i = 0; i < trace->chunk_count; i++)
		if (is_surveyed(trace, &trace->chunks[i], CHUNK_HAS_TASKS))
			return true;
	return false;
}

int tasks_survey(struct libtrace_reader *reader)
{
	size_t bytes = 0;
	int result = 0;

	for (size_t i = 0; i < reader->trace_count && !result; i++) {
		struct survey survey = {.trace = reader->traces[i],
					.room = {reader, SURVEY_MAX_BYTES, bytes},
					.covers = SORTER(struct cover, 2, SORTER_BYTES)};

		if (!has_tasks(survey.trace))
			continue;
		survey.chunks = chunk_reader_new();
		if (!survey.chunks)
			return survey_account(&survey.room, NULL, 0);
		survey.chunks->is_unfiltered = true;
		survey.chunks->on_event = take_pushed;
		survey.chunks->context = &survey;
		result = survey_trace(&survey);
		bytes = survey.trace->tasks ? survey.room.bytes : bytes;
		sorter_free(&survey.covers);
		free(survey.stops);
		chunk_reader_free(survey.chunks);
	}
	return result;
}

void tasks_free(struct tasks *tasks)
{
	if (!tasks)
		return;
	free(tasks->ranges);
	free(tasks->pushed);
	free(tasks->by_task);
	tdestroy(tasks->labels, free);
	free(tasks);
}

/*
 * Finds the run of each node, by its session, thread and time. The runtime gives whole microseconds, so a
 * node is then moved to lie strictly within its run, and after the node before it.
 */
#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/survey.h"
#include "format/node_spans.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	/* For all processes together. */
	SURVEY_MAX_BYTES = 1 << 30,
	/* A node's start and its duration are each rounded. */
	ROUNDING_NS = 1000,
	/* So many runs of one session in progress at once are searched. */
	CONCURRENT_RUNS_MAX = 4096,
	NO_RUN = INT32_MAX
};

/* From a span that is no node. Any says that the session's runs should have nodes. */
struct notice {
	uint32_t session;
	bool is_empty;   /* its model has none */
	int64_t full_ns; /* runs that end later lack some */
};

struct survey {
	struct trace *trace;
	struct nodes *nodes;
	struct notice *notices;
	size_t notice_count;
	struct survey_room room;
};

static int compare_texts(const void *left, const void *right)
{
	const struct node_text *a = left;
	const struct node_text *b = right;

	return ORDER(a->size, b->size) ?: a->size ? memcmp(a->bytes, b->bytes, a->size) : 0;
}

/* NULL if there is no memory. */
static const struct node_text *keep_text(struct survey *survey, void **tree, uint32_t *count,
					 struct node_text wanted)
{
	struct node_text **found = (struct node_text **)tfind(&wanted, tree, compare_texts);
	struct node_text *text;

	if (found)
		return *found;
	text = malloc(sizeof(*text) + wanted.size);
	if (!text)
		return NULL;
	*text = (struct node_text){(const uint8_t *)(text + 1), wanted.size, (*count)++};
	if (wanted.size)
		memcpy(text + 1, wanted.bytes, wanted.size);
	survey->room.bytes += sizeof(*text) + wanted.size;
	return survey_adopt(tree, text, compare_texts);
}

static int add_node(struct survey *survey, struct node node)
{
	return SURVEY_APPEND(&survey->room, survey->nodes->all, survey->nodes->count, node);
}

static struct notice notice_of(const struct libtrace_event *span)
{
	const char *name = span->label->name;

	return (struct notice){session_of(span), !strcmp(name, ORT_PROFILE_EMPTY),
			       strcmp(name, ORT_PROFILE_FULL) ? INT64_MAX : span->ts_ns};
}

static int add_span(struct survey *survey, const struct libtrace_event *span)
{
	const struct label *label = label_of(span);
	struct nodes *nodes = survey->nodes;
	struct node node = {span->ts_ns, span->dur_ns, .tid = (uint32_t)span->id, .session = session_of(span),
			    .flags = span->flags & LIBTRACE_TRUNCATED};
	struct libtrace_args type;

	if (!libtrace_args_find(&type, span, "op_type"))
		return SURVEY_APPEND(&survey->room, survey->notices, survey->notice_count, notice_of(span));
	node.name = keep_text(survey, &nodes->names, &nodes->name_count,
			      (struct node_text){label->raw, label->raw_bytes, 0});
	node.args = keep_text(survey, &nodes->args, &nodes->args_count,
			      (struct node_text){span->encoded_args[0], span->encoded_sizes[0], 0});
	return survey_account(&survey->room, node.name ? node.args : NULL, 0) ?: add_node(survey, node);
}

static int add_run(struct survey *survey, const struct libtrace_event *range)
{
	struct nodes *nodes = survey->nodes;
	struct libtrace_args status;
	const struct node_run run = {range->ts_ns,
				     range->ts_ns + range->dur_ns,
				     .session = session_of(range),
				     .tid = range->tid,
				     .is_async = range->flags & LIBTRACE_ASYNC,
				     .succeeded =
					     libtrace_args_find(&status, range, "status") && !status.value.u};

	return SURVEY_APPEND(&survey->room, nodes->runs, nodes->run_count, run);
}

static int add_range(const struct libtrace_event *range, void *survey)
{
	bool is_async = range->flags & LIBTRACE_ASYNC;

	if (is_node_span(range))
		return add_span(survey, range);
	if (is_async ? !strcmp(range->label->category, category_name(CATEGORY_ONNXRUNTIME))
		     : is_run_label(label_of(range)))
		return add_run(survey, range);
	if (is_async || !range->parent || !is_run_label(label_of(range->parent)))
		return 0;
	return add_node(survey, (struct node){range->ts_ns, range->dur_ns, .tid = range->tid,
					      .session = session_of(range->parent)});
}

static int compare_runs(const void *left, const void *right)
{
	const struct node_run *a = left;
	const struct node_run *b = right;

	return ORDER(a->session, b->session) ?: ORDER(a->ts_ns, b->ts_ns);
}

static void sort_runs(struct nodes *nodes)
{
	struct node_run *runs = nodes->runs;

	if (runs)
		qsort(runs, nodes->run_count, sizeof(*runs), compare_runs);
	for (size_t i = 0; runs && i < nodes->run_count; i++)
		runs[i].reach_ns = i && runs[i - 1].session == runs[i].session
					   ? MAX(runs[i - 1].reach_ns, runs[i].end_ns)
					   : runs[i].end_ns;
}

/* That of its own thread, or else the only one in progress. `*has_any` says whether one was. */
static uint32_t find_run(struct nodes *nodes, const struct node *node, bool *has_any)
{
	int64_t middle_ns = node->ts_ns + node->dur_ns / 2;
	size_t last = runs_up_to(nodes, node->session, middle_ns);
	size_t first = last;
	size_t count = 0;
	size_t found = 0;

	*has_any = true;
	while (first && last - first < CONCURRENT_RUNS_MAX &&
	       nodes->runs[first - 1].session == node->session &&
	       nodes->runs[first - 1].reach_ns >= middle_ns) {
		const struct node_run *run = &nodes->runs[--first];

		if (run->end_ns < middle_ns)
			continue;
		if (run->tid == node->tid && !run->is_async)
			return (uint32_t)first;
		count++;
		found = first;
	}
	/* It is of one of them, so none is known to lack nodes. */
	for (size_t i = first; node->name && i < last; i++)
		nodes->runs[i].has_nodes |= nodes->runs[i].end_ns >= middle_ns;
	*has_any = count;
	return count == 1 && !nodes->runs[found].is_async ? (uint32_t)found : NO_RUN;
}

static int let_loose(struct survey *survey, const struct node *node)
{
	return SURVEY_APPEND(&survey->room, survey->nodes->loose, survey->nodes->loose_count,
			     (struct loose_node){node->ts_ns, node->tid});
}

/* Of two that begin together, the shorter is over before the other begins: a subgraph takes longer to start.
 */
static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left;
	const struct node *b = right;

	return ORDER(a->run, b->run) ?: ORDER(a->ts_ns, b->ts_ns) ?: ORDER(a->dur_ns, b->dur_ns) ?: ORDER(a->self_ns, b->self_ns);
}

/* A node whose run was not recorded, as in a pause, is left out. */
static int assign_runs(struct survey *survey)
{
	struct nodes *nodes = survey->nodes;
	size_t kept = 0;
	int result = 0;

	for (size_t i = 0; i < nodes->count && !result; i++) {
		struct node node = nodes->all[i];
		bool has_any;

		node.run = find_run(nodes, &node, &has_any);
		node.self_ns = (int64_t)i; /* for now, the order of the profile */
		if (node.run != NO_RUN)
			nodes->all[kept++] = node;
		else if (has_any && node.name)
			result = let_loose(survey, &node);
	}
	nodes->count = kept;
	if (kept)
		qsort(nodes->all, kept, sizeof(*nodes->all), compare_nodes);
	return result;
}

/* The nodes around the present one, after the run itself. */
struct nest {
	struct level {
		struct node *node;
		int64_t given_end_ns; /* as the profile has it */
		int64_t end_ns;
		int64_t free_ns; /* where the next within it may begin */
	} levels[NODE_DEPTH_MAX + 1];
	size_t depth;
};

/* False if it cannot nest. Else it is put at `place`. */
static bool try_nest(struct nest *nest, struct node node, struct node *place)
{
	int64_t given_end_ns = node.ts_ns + node.dur_ns;
	struct level *outer = &nest->levels[nest->depth];
	int64_t end_ns;

	node.ts_ns = MAX(node.ts_ns, outer->free_ns);
	end_ns = MIN(node.ts_ns + MAX(node.dur_ns, 1), outer->end_ns - 1);
	if (nest->depth == NODE_DEPTH_MAX || end_ns <= node.ts_ns ||
	    (outer->node &&
	     (outer->node->tid != node.tid || given_end_ns > outer->given_end_ns + ROUNDING_NS)))
		return false;
	node.dur_ns = node.self_ns = end_ns - node.ts_ns;
	node.depth = (uint8_t)nest->depth;
	if (outer->node)
		outer->node->self_ns = MAX(0, outer->node->self_ns - node.dur_ns);
	outer->free_ns = end_ns + 1;
	*place = node;
	nest->levels[++nest->depth] = (struct level){place, given_end_ns, end_ns, node.ts_ns + 1};
	return true;
}

/* What was recorded during a node, such as a wait, stays the run's child. Its time must not count twice. */
static void give_way(const struct nest *nest, const struct node *recorded)
{
	const struct level *level = &nest->levels[nest->depth];

	if (level->node)
		level->node->self_ns =
			MAX(0, level->node->self_ns - MIN(recorded->dur_ns, level->end_ns - recorded->ts_ns));
}

static int nest_all(struct survey *survey)
{
	struct nodes *nodes = survey->nodes;
	struct node_run *run = NULL;
	struct nest nest = {0};
	size_t kept = 0;
	int result = 0;

	for (size_t i = 0; i < nodes->count && !result; i++) {
		const struct node node = nodes->all[i];

		if (run != &nodes->runs[node.run]) {
			run = &nodes->runs[node.run];
			run->first_node = (uint32_t)kept;
			nest.levels[0] = (struct level){NULL, run->end_ns, run->end_ns, run->ts_ns + 1};
			nest.depth = 0;
		}
		while (nest.depth && nest.levels[nest.depth].given_end_ns <= node.ts_ns)
			nest.depth--;
		run->has_nodes |= !!node.name;
		if (!node.name)
			give_way(&nest, &node);
		else if (try_nest(&nest, node, &nodes->all[kept]))
			run->node_count = (uint32_t)++kept - run->first_node;
		else
			result = let_loose(survey, &node);
	}
	nodes->count = kept;
	if (nodes->loose)
		qsort(nodes->loose, nodes->loose_count, sizeof(*nodes->loose), compare_loose_nodes);
	return result;
}

static int compare_notices(const void *left, const void *right)
{
	return ORDER(((const struct notice *)left)->session, ((const struct notice *)right)->session);
}

static void find_bare_runs(struct survey *survey)
{
	const struct notice *next = survey->notices;
	struct notice all = {0}; /* of the run's session */

	if (!next)
		return;
	qsort(survey->notices, survey->notice_count, sizeof(*next), compare_notices);
	for (size_t i = 0; i < survey->nodes->run_count; i++) {
		struct node_run *run = &survey->nodes->runs[i];

		for (; next < survey->notices + survey->notice_count && next->session <= run->session; next++)
			all = next->session != all.session
				      ? *next
				      : (struct notice){all.session, all.is_empty || next->is_empty,
							MIN(all.full_ns, next->full_ns)};
		run->is_bare = run->succeeded && run->session && run->session == all.session &&
			       (run->end_ns > all.full_ns || (!run->has_nodes && !all.is_empty));
	}
}

/* Nodes lie far from their runs, so no filter may hide either. */
static int gather(struct survey *survey)
{
	struct trace *trace = survey->trace;
	struct time_filter times = trace->times;
	int result;

	trace->times = (struct time_filter){INT64_MIN, INT64_MAX};
	trace->reader->filters.keeps_all_labels = true;
	result = trace_read_alone(trace, false, add_range, survey);
	trace->reader->filters.keeps_all_labels = false;
	trace->times = times;
	return result;
}

static int survey_trace(struct survey *survey)
{
	struct trace *trace = survey->trace;
	int result = survey_account(&survey->room, survey->nodes = calloc(1, sizeof(struct nodes)), 0)
			     ?: gather(survey);

	if (!result) {
		sort_runs(survey->nodes);
		result = assign_runs(survey) ?: nest_all(survey);
	}
	if (!result) {
		find_bare_runs(survey);
		trace->nodes = survey->nodes;
	} else {
		nodes_free(survey->nodes);
	}
	if (result == SURVEY_TOO_LARGE)
		reader_warn(
			trace->reader,
			"%s: ONNX Runtime's nodes are shown as async ranges, since nesting them would take more "
			"than %d MiB: read fewer processes",
			trace->file_path, SURVEY_MAX_BYTES >> 20);
	free(survey->notices);
	return result < 0 ? -1 : 0;
}

static bool has_late_spans(const struct trace *trace)
{
	for (size_t i = 0; i < trace->chunk_count; i++)
		if (trace->chunks[i].kind == CHUNK_EVENTS && trace->chunks[i].flags & CHUNK_HAS_LATE_SPANS)
			return true;
	return false;
}

int nodes_survey(struct libtrace_reader *reader)
{
	size_t bytes = 0;

	for (size_t i = 0; i < reader->trace_count; i++) {
		struct survey survey = {.trace = reader->traces[i],
					.room = {reader, SURVEY_MAX_BYTES, bytes}};

		if (has_late_spans(survey.trace) && survey_trace(&survey))
			return -1;
		bytes = survey.trace->nodes ? survey.room.bytes : bytes;
	}
	return 0;
}

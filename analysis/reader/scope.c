#include "analysis/reader/scope.h"

#include "analysis/reader/chunk_reader.h"
#include "analysis/reader/for_model.h"
#include "analysis/reader/survey.h"
#include "analysis/reader/task_tree.h"
#include "analysis/util/domain.h"
#include "analysis/util/search_tree.h"

#include <search.h>
#include <stdlib.h>

enum {
	SURVEY_MAX_BYTES = 256 << 20
};

/* While an async range that `in` names was open on the thread that started and stopped it. */
struct stretch {
	uint32_t thread;
	int64_t start_ns;
	int64_t end_ns; /* once they are sorted: the latest of this one and the thread's earlier ones */
};

struct start {
	int64_t ns;
	uint64_t tie;
};

/* The earliest ranges of one name. The domain and the name follow it. */
struct skipped {
	const char *category;
	const char *domain;
	const char *name;
	struct start *starts; /* only during the survey */
	size_t count;
	struct start last;
};

/* Of one process. */
struct scope {
	struct stretch *stretches;
	size_t stretch_count;
	uint64_t *inferences;
	size_t inference_count;
	void *skipped; /* a tsearch() tree */
	/* What the survey has finished, and may thus be searched. */
	size_t sorted_stretches;
	size_t sorted_inferences;
	bool skips;
};

struct survey {
	struct survey_room room;
	struct scope *scope;
	int64_t whole_until_ns; /* later ranges are not known to be among the process's first */
	bool lacks_first;       /* in some process, a name has too few before then */
};

static const struct scope *scope_of(const struct trace *trace)
{
	const struct filters *filters = &trace->reader->filters;

	return trace->process.index < filters->scope_count ? &filters->scopes[trace->process.index] : NULL;
}

static bool is_async_of(const struct libtrace_event *event, enum category category)
{
	return event->flags & LIBTRACE_ASYNC && event->label->category == category_name(category);
}

static bool is_counted(const struct libtrace_event *event)
{
	return event->type == LIBTRACE_RANGE &&
	       !(event->flags & (LIBTRACE_OPEN | LIBTRACE_CUT | LIBTRACE_FORWARDED));
}

static struct start start_of(const struct libtrace_event *range)
{
	return (struct start){range->ts_ns, (uint64_t)range->thread << 32 ^ range->id};
}

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left;
	const struct start *b = right;

	return ORDER(a->ns, b->ns) ?: ORDER(a->tie, b->tie);
}

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left;
	const struct stretch *b = right;

	return ORDER(a->thread, b->thread) ?: ORDER(a->start_ns, b->start_ns);
}

static int compare_numbers(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int compare_skipped(const void *left, const void *right)
{
	const struct skipped *a = left;
	const struct skipped *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category) ?: strcmp(a->domain, b->domain);
}

static struct skipped key_of(const struct libtrace_label *label)
{
	return (struct skipped){
		.category = label->category, .domain = label_domain(label), .name = label->name};
}

static struct skipped *find_skipped(const struct scope *scope, struct skipped key)
{
	struct skipped **found = tfind(&key, &scope->skipped, compare_skipped);

	return found ? *found : NULL;
}

void scope_look_up(const struct trace *trace, struct label *label)
{
	const struct scope *scope = scope_of(trace);

	label->skipped = scope && scope->skips ? find_skipped(scope, key_of(&label->shown)) : NULL;
}

bool scope_encloses(struct enclosure *enclosure, const struct decoder *decoder, size_t depth)
{
	size_t clear = enclosure->clear_count < depth ? enclosure->clear_count : depth;

	if (enclosure->thread != decoder->thread.thread)
		clear = 0;
	while (clear && decoder->open[clear - 1].ts_ns > enclosure->clear_until_ns)
		clear--;
	while (clear < depth && !label_of(&decoder->open[clear])->is_scope)
		clear++;
	*enclosure =
		(struct enclosure){decoder->thread.thread, clear, clear ? decoder->open[clear - 1].ts_ns : 0};
	return clear < depth;
}

static bool lies_in_stretch(const struct scope *scope, const struct libtrace_event *event)
{
	struct stretch wanted = {event->thread, event->ts_ns, 0};
	size_t low = 0;

	for (size_t high = scope->sorted_stretches; low < high;) {
		size_t middle = (low + high) / 2;

		if (compare_stretches(&scope->stretches[middle], &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && scope->stretches[low - 1].thread == event->thread &&
	       scope->stretches[low - 1].end_ns >= event->ts_ns + event->dur_ns;
}

/* An operator is recorded wherever its inference was seen to end, so its own place says nothing. */
static bool is_inside(const struct scope *scope, const struct libtrace_event *event, bool is_enclosed)
{
	const struct task_node *task = task_around(event);
	struct libtrace_args inference;

	if (label_of(event)->is_scope || (task && task->in_scope))
		return true;
	if (!is_async_of(event, CATEGORY_ONNXIFI_BACKEND))
		return is_enclosed || lies_in_stretch(scope, event);
	return scope->sorted_inferences && libtrace_args_find(&inference, event, "run") &&
	       bsearch(&inference.value.u, scope->inferences, scope->sorted_inferences, sizeof(uint64_t),
		       compare_numbers);
}

bool scope_keeps(const struct trace *trace, const struct libtrace_event *event, bool is_enclosed)
{
	const struct skipped *skipped = label_of(event)->skipped;
	const struct scope *scope = scope_of(trace);
	struct start start = start_of(event);

	if (!scope || event->type == LIBTRACE_THREAD)
		return true;
	if (trace->reader->filters.inside.count && !is_inside(scope, event, is_enclosed))
		return false;
	return !skipped || !is_counted(event) || compare_starts(&start, &skipped->last) > 0;
}

/* `memory` is what was just allocated. */
static int account(struct survey *survey, const void *memory, size_t bytes)
{
	int result = survey_account(&survey->room, memory, bytes);

	if (result != SURVEY_TOO_LARGE)
		return result;
	return reader_fail(survey->room.reader,
			   "--in and --skip would need more than %d MiB for so many names or async ranges: "
			   "join names with --group, or read fewer processes",
			   SURVEY_MAX_BYTES >> 20);
}

static int add_stretch(const struct libtrace_event *range, void *context)
{
	struct survey *survey = context;
	struct scope *scope = survey->scope;

	/* A task's range, and one that ends elsewhere as an inference does, leave their thread to other work.
	 */
	if (!label_of(range)->is_scope || range->flags & LIBTRACE_TASK ||
	    is_async_of(range, CATEGORY_ONNXIFI) || (range->end_tid && range->end_tid != range->tid))
		return 0;
	if (account(survey, ARRAY_GROW(scope->stretches, scope->stretch_count), sizeof(struct stretch)))
		return -1;
	scope->stretches[scope->stretch_count++] =
		(struct stretch){range->thread, range->ts_ns, range->ts_ns + range->dur_ns};
	return 0;
}

static void sort_stretches(struct scope *scope)
{
	struct stretch *all = scope->stretches;

	if (all)
		qsort(all, scope->stretch_count, sizeof(*all), compare_stretches);
	for (size_t i = 1; all && i < scope->stretch_count; i++)
		if (all[i].thread == all[i - 1].thread && all[i].end_ns < all[i - 1].end_ns)
			all[i].end_ns = all[i - 1].end_ns;
	scope->sorted_stretches = scope->stretch_count;
}

static int add_inference(const struct libtrace_event *range, void *context)
{
	struct survey *survey = context;
	struct scope *scope = survey->scope;

	if (!is_async_of(range, CATEGORY_ONNXIFI))
		return 0;
	if (account(survey, ARRAY_GROW(scope->inferences, scope->inference_count), sizeof(uint64_t)))
		return -1;
	scope->inferences[scope->inference_count++] = range->id;
	return 0;
}

static struct skipped *skipped_for(struct survey *survey, const struct libtrace_label *label)
{
	struct skipped key = key_of(label);
	struct skipped *skipped = find_skipped(survey->scope, key);
	size_t bytes = sizeof(key) + strlen(key.domain) + strlen(key.name) + 2;

	if (skipped)
		return skipped;
	skipped = malloc(bytes);
	if (skipped) {
		char *texts = (char *)(skipped + 1);

		*skipped = key;
		skipped->domain = texts;
		skipped->name = strcpy(stpcpy(texts, key.domain) + 1, key.name);
	}
	skipped = survey_adopt(&survey->scope->skipped, skipped, compare_skipped);
	return account(survey, skipped, 2 * bytes) ? NULL : skipped;
}

static void keep_earliest(struct survey *survey, struct skipped *skipped)
{
	size_t most = survey->room.reader->filters.skip;

	if (!skipped->count)
		return;
	qsort(skipped->starts, skipped->count, sizeof(struct start), compare_starts);
	if (skipped->count > most) {
		survey->room.bytes -= (skipped->count - most) * sizeof(struct start);
		skipped->count = most;
	}
	skipped->last = skipped->starts[skipped->count - 1];
}

/* Ranges come in the order of their ends, and thread by thread, so the earliest may come last. */
static int add_start(const struct libtrace_event *range, void *context)
{
	struct survey *survey = context;
	struct start start = start_of(range);
	struct skipped *skipped;

	if (!is_counted(range))
		return 0;
	skipped = range->label->memo = range->label->memo ?: skipped_for(survey, range->label);
	if (!skipped)
		return -1;
	if (range->ts_ns > survey->whole_until_ns) {
		survey->lacks_first |= skipped->count < survey->room.reader->filters.skip;
		return 0;
	}
	if (skipped->last.ns && compare_starts(&start, &skipped->last) > 0)
		return 0;
	if (account(survey, ARRAY_GROW(skipped->starts, skipped->count), sizeof(start)))
		return -1;
	skipped->starts[skipped->count++] = start;
	if (skipped->count / 2 >= survey->room.reader->filters.skip)
		keep_earliest(survey, skipped);
	return 0;
}

static void settle(void *item, void *context)
{
	struct skipped *skipped = item;
	struct survey *survey = context;

	keep_earliest(survey, skipped);
	survey->room.bytes -= skipped->count * sizeof(struct start);
	free(skipped->starts);
	skipped->starts = NULL;
}

static int survey_inside(struct survey *survey, struct trace *trace)
{
	struct scope *scope = survey->scope;

	if (trace_read_alone(trace, true, add_stretch, survey))
		return -1;
	sort_stretches(scope);
	if (trace_read_alone(trace, true, add_inference, survey))
		return -1;
	if (scope->inferences)
		qsort(scope->inferences, scope->inference_count, sizeof(uint64_t), compare_numbers);
	scope->sorted_inferences = scope->inference_count;
	return 0;
}

static void note_overwritten(int64_t from_ns, int64_t to_ns, uint64_t count, void *context)
{
	struct survey *survey = context;

	(void)to_ns;
	(void)count;
	if (from_ns < survey->whole_until_ns)
		survey->whole_until_ns = from_ns;
}

static int survey_skipped(struct survey *survey, struct trace *trace)
{
	int result;

	survey->whole_until_ns = INT64_MAX;
	reader_each_overwritten(survey->room.reader, trace->process.index, note_overwritten, survey);
	result = trace_read_alone(trace, false, add_start, survey);
	search_tree_walk(survey->scope->skipped, settle, survey);
	survey->scope->skips = true;
	return result;
}

static int stop_at_scope(const struct libtrace_event *range, void *unused)
{
	(void)unused;
	return label_of(range)->is_scope;
}

/* Neither filter depends on the time window, and `in` not on which labels are wanted. */
static int survey_trace(struct survey *survey, struct trace *trace, bool *name_occurs)
{
	struct filters *filters = &survey->room.reader->filters;
	struct time_filter times = trace->times;
	int result = 0;

	trace->times = (struct time_filter){INT64_MIN, INT64_MAX};
	filters->keeps_all_labels = true;
	if (filters->inside.count) {
		*name_occurs = *name_occurs || trace_read_alone(trace, false, stop_at_scope, NULL);
		result = survey_inside(survey, trace);
	}
	filters->keeps_all_labels = false;
	if (!result && filters->skip)
		result = survey_skipped(survey, trace);
	trace->times = times;
	return result;
}

int scopes_survey(struct libtrace_reader *reader)
{
	struct filters *filters = &reader->filters;
	struct survey survey = {.room = {reader, SURVEY_MAX_BYTES, 0}};
	bool name_occurs = !filters->inside.count;

	if (!filters->inside.count && !filters->skip)
		return 0;
	filters->scopes = calloc(reader->trace_count, sizeof(struct scope));
	if (!filters->scopes)
		return reader_fail(reader, "out of memory");
	filters->scope_count = reader->trace_count;
	for (size_t i = 0; i < reader->trace_count; i++) {
		survey.scope = &filters->scopes[i];
		if (survey_trace(&survey, reader->traces[i], &name_occurs))
			return -1;
	}
	if (survey.lacks_first)
		reader_warn(
			reader,
			"--skip: the first ranges may have been overwritten, so those that survive after them are kept");
	if (!name_occurs)
		reader_warn(reader, "--in: no range is named '%s', so nothing lies inside it",
			    filters->inside.globs[0]);
	return 0;
}

void scopes_free(struct scope *scopes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(scopes[i].stretches);
		free(scopes[i].inferences);
		tdestroy(scopes[i].skipped, free);
	}
	free(scopes);
}

/* Chrome's Trace Event JSON, for ui.perfetto.dev and chrome://tracing. */
#include "analysis/export/arg_text.h"
#include "analysis/export/arrows.h"
#include "analysis/export/export.h"
#include "analysis/export/lanes.h"
#include "analysis/model/events.h"
#include "analysis/model/gaps.h"
#include "analysis/reader/task_tree.h"
#include "common/categories.h"
#include "format/args.h"

#include <inttypes.h>
#include <math.h>

struct chrome {
	struct json json;
	struct timeline timeline;
	uint64_t last_id;
	struct lanes lanes;
};

/* From integers: a double would lose the nanoseconds. */
static void put_microseconds(struct json *json, const char *key, int64_t ns)
{
	json_integer(json, key, ns / 1000);
	putc_unlocked('.', json->out);
	for (int unit = 100; unit; unit /= 10)
		putc_unlocked('0' + (int)(ns / unit % 10), json->out);
}

static struct json *begin_object(struct chrome *chrome, const char *phase, const char *name,
				 const struct libtrace_process *process, uint32_t tid)
{
	struct json *json = &chrome->json;

	json_new_line(json, 0);
	json_open(json, NULL, '{');
	json_text(json, "ph", phase);
	json_text(json, "name", name);
	json_integer(json, "pid", chrome->timeline.pids[process->index]);
	json_integer(json, "tid", tid);
	return json;
}

static struct json *begin_event(struct chrome *chrome, const char *phase, const struct libtrace_event *event,
				int64_t delay_ns, uint32_t tid)
{
	struct json *json = begin_object(chrome, phase, event->label->name, event->process, tid);

	json_text(json, "cat", event->label->category);
	put_microseconds(json, "ts", timeline_ns(&chrome->timeline, event) + delay_ns);
	return json;
}

/* The arguments that are not shown, and the id that they refer to. Only an importer reads these. */
static void put_task(struct json *json, const struct libtrace_event *event)
{
	const uint8_t *at = event->encoded_args[0];
	/* A range's stop may have corrected the task that its start names. */
	const struct task_node *node = event->flags & LIBTRACE_TASK ? task_node_of(event) : NULL;
	struct arg arg;

	while (at && arg_read(&at, event->encoded_args[0] + event->encoded_sizes[0], &arg) &&
	       (arg.type == ARG_TASK || arg.type == ARG_TASK_RANGE))
		json_text(json, arg.type == ARG_TASK ? "task" : "in_task_range",
			  short_format("0x%" PRIx64, node && arg.type == ARG_TASK ? node->task : arg.bits)
				  .text);
	if (event->flags & LIBTRACE_TASK)
		json_text(json, "task_range", short_format("0x%" PRIx64, event->id).text);
}

static void end_with_args(struct json *json, const struct libtrace_event *event)
{
	const char *domain = label_domain(event->label);

	put_task(json, event);
	if (!*domain && !strcmp(event->label->source, TORCH_SCOPE_SOURCE))
		json_text(json, "source", TORCH_SCOPE_SOURCE);
	json_open_args(json, "args", event);
	if (*domain)
		json_text(json, DOMAIN_ARG, domain);
	if (event->flags & LIBTRACE_OPEN)
		json_flag(json, "open", true);
	json_close(json, '}');
	json_close(json, '}');
}

static void put_local_id(struct json *json, const char *id)
{
	json_open(json, "id2", '{');
	json_text(json, "local", id);
	json_close(json, '}');
}

/* Viewers drop a thread's slices unless they nest. */
static void write_overlapping(struct chrome *chrome, const struct libtrace_event *range)
{
	struct short_text id = short_format("0x%" PRIx64, ++chrome->last_id);

	put_local_id(begin_event(chrome, "b", range, 0, range->tid), id.text);
	if (!(range->flags & LIBTRACE_ASYNC))
		json_flag(&chrome->json, "crossing", true);
	end_with_args(&chrome->json, range);
	put_local_id(begin_event(chrome, "e", range, range->dur_ns, range->end_tid ?: range->tid), id.text);
	json_close(&chrome->json, '}');
}

/* An arrow from the call that submitted an inference to the one that saw it end. */
static void write_flow(struct chrome *chrome, const struct libtrace_event *inference)
{
	int64_t id = (int64_t)++chrome->last_id;

	json_integer(begin_event(chrome, "s", inference, 0, inference->tid), "id", id);
	json_close(&chrome->json, '}');
	json_integer(begin_event(chrome, "f", inference, inference->dur_ns, inference->end_tid), "id", id);
	json_text(&chrome->json, "bp", "e");
	json_close(&chrome->json, '}');
}

static struct json *begin_at(struct chrome *chrome, const char *phase, const char *name,
			     const struct arrow_end *end)
{
	struct json *json = begin_object(chrome, phase, name, end->process, end->tid);

	json_text(json, "cat", LINK_CATEGORY);
	put_microseconds(json, "ts", end->ns);
	return json;
}

static void write_arrow_end(struct chrome *chrome, const char *phase, const char *name,
			    const struct arrow_end *end)
{
	/* chrome://tracing ties no arrow to an instant. */
	if (end->needs_slice) {
		json_integer(begin_at(chrome, "X", name, end), "dur", 0);
		json_close(&chrome->json, '}');
	}
	json_integer(begin_at(chrome, phase, name, end), "id", (int64_t)chrome->last_id);
	if (*phase == 'f')
		json_text(&chrome->json, "bp", "e");
	json_close(&chrome->json, '}');
}

static int write_arrow(const struct arrow *arrow, void *context)
{
	struct chrome *chrome = context;

	chrome->last_id++;
	write_arrow_end(chrome, "s", arrow->name, &arrow->from);
	write_arrow_end(chrome, "f", arrow->name, &arrow->to);
	return ferror_unlocked(chrome->json.out);
}

/* Keeps the rest of the object, with its closing brace. The tid comes first, and is known only once the event
 * has its row. */
static void add_to_lane(struct chrome *chrome, const struct libtrace_event *event)
{
	struct text_stream rest;
	struct json json = {.out = text_stream_open(&rest)};
	bool instant = integer_arg(event, "instant");

	json_integer(&json, "pid", chrome->timeline.pids[event->process->index]);
	json_text(&json, "name", event->label->name);
	json_text(&json, "cat", event->label->category);
	put_microseconds(&json, "ts", timeline_ns(&chrome->timeline, event));
	json_text(&json, "ph", instant ? "i" : "X");
	if (instant)
		json_text(&json, "s", "t");
	else
		put_microseconds(&json, "dur", event->dur_ns);
	end_with_args(&json, event);
	text_stream_close(&rest);
	lanes_add(&chrome->lanes, event, rest.text, rest.size + 1);
	free(rest.text);
}

static void write_on_lane(uint32_t tid, const void *rest, void *json)
{
	json_new_line(json, 0);
	json_open(json, NULL, '{');
	json_integer(json, "tid", tid);
	json_literal(json, NULL, rest);
}

/* Viewers take only finite numbers in a counter. */
static void write_counter(struct chrome *chrome, const struct libtrace_event *counter)
{
	struct libtrace_args arg;
	size_t written = 0;
	double value;

	for (libtrace_args_begin(&arg, counter); libtrace_args_next(&arg);) {
		if (!is_counter_value(&arg, &value) || !isfinite(value))
			continue;
		if (!written++)
			json_open(begin_event(chrome, "C", counter, 0, counter->tid), "args", '{');
		json_real(&chrome->json, arg.key, value);
	}
	if (written) {
		json_close(&chrome->json, '}');
		json_close(&chrome->json, '}');
	}
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct chrome *chrome = context;

	if (!timeline_note(&chrome->timeline, event))
		return 0;
	if (event->type == LIBTRACE_COUNTER) {
		write_counter(chrome, event);
	} else if (event->type == LIBTRACE_MARK) {
		json_text(begin_event(chrome, "i", event, 0, event->tid), "s", "t");
		end_with_args(&chrome->json, event);
	} else if (is_backend_event(event)) {
		add_to_lane(chrome, event);
	} else if (event->flags & (LIBTRACE_ASYNC | LIBTRACE_CROSSING)) {
		write_overlapping(chrome, event);
		if (timeline_has_flow(&chrome->timeline, event))
			write_flow(chrome, event);
	} else {
		put_microseconds(begin_event(chrome, "X", event, 0, event->tid), "dur", event->dur_ns);
		end_with_args(&chrome->json, event);
	}
	return ferror_unlocked(chrome->json.out);
}

static void write_name(struct chrome *chrome, const char *kind, const struct libtrace_process *process,
		       uint32_t tid, const char *name)
{
	if (!name[0])
		return;
	json_open(begin_object(chrome, "M", kind, process, tid), "args", '{');
	json_text(&chrome->json, "name", name);
	json_close(&chrome->json, '}');
	json_close(&chrome->json, '}');
}

/* Viewers pass over metadata that they do not know. It keeps an import from seeming whole. */
static void write_gaps(struct chrome *chrome, struct libtrace_reader *reader)
{
	struct gaps gaps = gaps_find(reader, NULL);

	for (size_t i = 0; i < gaps.count; i++) {
		const struct gap *gap = &gaps.items[i];
		const struct libtrace_process *process = gap->process ?: libtrace_process_at(reader, 0);

		if (gap->kind == GAP_EMPTY)
			continue;
		json_open(begin_object(chrome, "M", GAP_METADATA, process, process->pid), "args", '{');
		json_text(&chrome->json, "kind", gap_kinds[gap->kind].key);
		json_integer(&chrome->json, "count", (int64_t)gap->count);
		json_text(&chrome->json, "what", gap->what);
		json_close(&chrome->json, '}');
		json_close(&chrome->json, '}');
	}
	gaps_free(&gaps);
}

int export_chrome(struct libtrace_reader *reader, FILE *out)
{
	struct chrome chrome = {
		.json = {.out = out},
		.lanes = {.timeline = &chrome.timeline, .write = write_on_lane, .context = &chrome.json},
	};
	int result;

	timeline_init(&chrome.timeline, reader);
	json_open(&chrome.json, NULL, '{');
	json_text(&chrome.json, "displayTimeUnit", "ns");
	json_open(&chrome.json, "traceEvents", '[');
	result = pass_in_order(reader, TIMELINE_TYPES, write_event, &chrome);
	lanes_finish(&chrome.lanes);
	result = result ?: arrows_draw(reader, &chrome.timeline, write_arrow, &chrome);
	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		SCOPED char *name = timeline_process_name(process);

		write_name(&chrome, "process_name", process, process->pid, name);
	}
	for (size_t i = 0; i < chrome.timeline.threads.count; i++) {
		const struct timeline_thread *thread = chrome.timeline.threads.values[i];

		write_name(&chrome, "thread_name", thread->process, thread->tid, thread->name);
	}
	write_gaps(&chrome, reader);
	fputs("\n]}\n", out);
	crowding_warn(&chrome.timeline.crowding);
	timeline_free(&chrome.timeline);
	return result;
}

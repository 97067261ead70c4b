/* Chrome's Trace Event JSON, for ui.perfetto.dev and chrome://tracing. */
#include "analysis/export/cells.h"
#include "analysis/export/export.h"
#include "analysis/export/lanes.h"
#include "analysis/export/timeline.h"
#include "analysis/model/inferences.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct chrome {
	FILE *out;
	struct timeline timeline;
	uint64_t events;
	uint64_t last_id;
	struct lanes lanes;
};

/* From integers: a double would lose the nanoseconds. */
static void put_microseconds(FILE *out, const char *key, int64_t ns)
{
	fputs_unlocked(key, out);
	put_integer(out, ns / 1000);
	putc_unlocked('.', out);
	for (int unit = 100; unit; unit /= 10)
		putc_unlocked('0' + (int)(ns / unit % 10), out);
}

static void begin_object(struct chrome *chrome, char phase, const char *name,
			 const struct libtrace_process *process, uint32_t tid)
{
	FILE *out = chrome->out;

	fputs_unlocked(chrome->events++ ? ",\n{\"ph\":\"" : "\n{\"ph\":\"", out);
	putc_unlocked(phase, out);
	fputs_unlocked("\",\"name\":", out);
	put_json_string(out, name);
	fputs_unlocked(",\"pid\":", out);
	put_integer(out, chrome->timeline.pids[process->index]);
	fputs_unlocked(",\"tid\":", out);
	put_integer(out, tid);
}

static void begin_event(struct chrome *chrome, char phase, const struct libtrace_event *event,
			int64_t delay_ns, uint32_t tid)
{
	begin_object(chrome, phase, event->label->name, event->process, tid);
	fputs_unlocked(",\"cat\":", chrome->out);
	put_json_string(chrome->out, event->label->category);
	put_microseconds(chrome->out, ",\"ts\":", timeline_ns(&chrome->timeline, event) + delay_ns);
}

static void end_with_args(FILE *out, const struct libtrace_event *event)
{
	size_t count;

	fputs_unlocked(",\"args\":{", out);
	count = put_json_args(out, event);
	if (event->flags & LIBTRACE_OPEN)
		fputs_unlocked(count ? ",\"open\":true" : "\"open\":true", out);
	fputs_unlocked("}}", out);
}

/* Viewers drop a thread's slices unless they nest. */
static void write_overlapping(struct chrome *chrome, const struct libtrace_event *range)
{
	uint64_t id = ++chrome->last_id;

	begin_event(chrome, 'b', range, 0, range->tid);
	fprintf(chrome->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", id);
	end_with_args(chrome->out, range);
	begin_event(chrome, 'e', range, range->dur_ns, range->end_tid ? range->end_tid : range->tid);
	fprintf(chrome->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}}", id);
}

/* An arrow from the call that submitted an inference to the one that saw it end. */
static void write_flow(struct chrome *chrome, const struct libtrace_event *run)
{
	uint64_t id = ++chrome->last_id;

	begin_event(chrome, 's', run, 0, run->tid);
	fprintf(chrome->out, ",\"id\":%" PRIu64 "}", id);
	begin_event(chrome, 'f', run, run->dur_ns, run->end_tid);
	fprintf(chrome->out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
}

/* Keeps the members that follow the tid, which is known only once the event has its row. */
static void add_to_lane(struct chrome *chrome, const struct libtrace_event *event)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		fail("out of memory");
	fprintf(out, "\"pid\":%u,\"name\":", chrome->timeline.pids[event->process->index]);
	put_json_string(out, event->label->name);
	fprintf(out, ",\"cat\":\"%s\"", event->label->category);
	put_microseconds(out, ",\"ts\":", timeline_ns(&chrome->timeline, event));
	if (integer_arg(event, "instant"))
		fputs(",\"ph\":\"i\",\"s\":\"t\"", out);
	else
		put_microseconds(out, ",\"ph\":\"X\",\"dur\":", event->dur_ns);
	end_with_args(out, event);
	if (fclose(out))
		fail("out of memory");
	lanes_add(&chrome->lanes, event, text, size + 1);
	free(text);
}

static void write_on_lane(uint32_t tid, const void *text, void *context)
{
	struct chrome *chrome = context;

	fprintf(chrome->out, "%s\n{\"tid\":%u,%s", chrome->events++ ? "," : "", tid, (const char *)text);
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
		if (!written)
			begin_event(chrome, 'C', counter, 0, counter->tid);
		fputs_unlocked(written++ ? "," : ",\"args\":{", chrome->out);
		put_json_string(chrome->out, arg.key);
		putc_unlocked(':', chrome->out);
		put_json_number(chrome->out, value);
	}
	fputs_unlocked(written ? "}}" : "", chrome->out);
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct chrome *chrome = context;

	timeline_note(&chrome->timeline, event);
	if (event->type == LIBTRACE_THREAD)
		return 0;
	if (event->type == LIBTRACE_COUNTER) {
		write_counter(chrome, event);
	} else if (event->type == LIBTRACE_MARK) {
		begin_event(chrome, 'i', event, 0, event->tid);
		fputs_unlocked(",\"s\":\"t\"", chrome->out);
		end_with_args(chrome->out, event);
	} else if (is_backend_event(event)) {
		add_to_lane(chrome, event);
	} else if (event->flags & (LIBTRACE_ASYNC | LIBTRACE_CROSSING)) {
		write_overlapping(chrome, event);
		if (timeline_has_flow(&chrome->timeline, event))
			write_flow(chrome, event);
	} else {
		begin_event(chrome, 'X', event, 0, event->tid);
		put_microseconds(chrome->out, ",\"dur\":", event->dur_ns);
		end_with_args(chrome->out, event);
	}
	return ferror_unlocked(chrome->out);
}

static void write_name(struct chrome *chrome, const char *kind, const struct libtrace_process *process,
		       uint32_t tid, const char *name)
{
	if (!name[0])
		return;
	begin_object(chrome, 'M', kind, process, tid);
	fputs(",\"args\":{\"name\":", chrome->out);
	put_json_string(chrome->out, name);
	fputs("}}", chrome->out);
}

int export_chrome(struct libtrace_reader *reader, FILE *out)
{
	struct chrome chrome = {.out = out};
	int result;

	timeline_init(&chrome.timeline, reader);
	chrome.lanes =
		(struct lanes){.timeline = &chrome.timeline, .write = write_on_lane, .context = &chrome};
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
	result = libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER | LIBTRACE_THREAD,
			       write_event, &chrome);
	lanes_finish(&chrome.lanes);
	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		char *name = timeline_process_name(process);

		write_name(&chrome, "process_name", process, process->pid, name);
		free(name);
	}
	for (size_t i = 0; i < chrome.timeline.threads.count; i++) {
		const struct timeline_thread *thread = chrome.timeline.threads.values[i];

		write_name(&chrome, "thread_name", thread->process, thread->tid, thread->name);
	}
	fputs("\n]}\n", out);
	crowding_warn(&chrome.timeline.crowding);
	timeline_free(&chrome.timeline);
	return result;
}

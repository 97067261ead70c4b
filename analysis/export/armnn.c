/* Arm NN's timeline stream: each event is an entity with labels, a start and an end. */
#include "analysis/export/armnn_stream.h"
#include "analysis/export/export.h"
#include "analysis/export/timeline.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Children come before their parent, so the first of them declares it. */
struct ancestor {
	int64_t ts_ns;
	uint64_t guid;
};

struct ancestors {
	struct ancestor *by_depth;
	size_t count;
};

struct armnn_export {
	struct armnn_stream stream;
	struct timeline timeline;
	struct dictionary threads; /* of struct ancestors */
};

static uint64_t entity_at(struct armnn_export *export, const struct libtrace_event *event, size_t depth,
			  int64_t ts_ns)
{
	const uint64_t key[] = {event->process->index, event->thread};
	struct ancestors *thread = dictionary_get(&export->threads, key, sizeof(key));
	struct ancestor *range;

	while (thread->count <= depth)
		(void)APPEND(thread->by_depth, thread->count);
	range = &thread->by_depth[depth];
	if (!range->guid || range->ts_ns != ts_ns)
		*range = (struct ancestor){ts_ns, armnn_entity(&export->stream)};
	return range->guid;
}

static void attach(struct armnn_stream *stream, uint64_t entity, const char *key, const char *text)
{
	uint64_t attribute = armnn_label(stream, key);

	armnn_relate(stream, ARMNN_LINK_LABEL, entity, armnn_label(stream, text), attribute);
}

static struct short_text number_text(const struct libtrace_args *arg)
{
	struct short_text number;

	if (arg->type == LIBTRACE_ARG_DOUBLE)
		return exact_number(arg->value.d);
	if (arg->type == LIBTRACE_ARG_BOOL)
		snprintf(number.text, sizeof(number.text), "%s", arg->value.u ? "true" : "false");
	else if (arg->type == LIBTRACE_ARG_SIGNED)
		snprintf(number.text, sizeof(number.text), "%" PRId64, arg->value.i);
	else
		snprintf(number.text, sizeof(number.text),
			 arg->type == LIBTRACE_ARG_POINTER ? "0x%" PRIx64 : "%" PRIu64, arg->value.u);
	return number;
}

static const char *type_of(const struct libtrace_event *event)
{
	if (event->type != LIBTRACE_RANGE)
		return event->type == LIBTRACE_MARK ? "mark" : "counter";
	return event->flags & LIBTRACE_ASYNC ? "async_range" : "range";
}

static void attach_labels(struct armnn_export *export, uint64_t entity, const struct libtrace_event *event)
{
	struct armnn_stream *stream = &export->stream;
	struct libtrace_args arg;
	char text[sizeof(ARMNN_ARG_PREFIX) + sizeof(arg.key_buffer)];

	attach(stream, entity, "name", event->label->name);
	attach(stream, entity, "type", type_of(event));
	attach(stream, entity, "category", event->label->category);
	/* The stream's metadata names the first process. */
	if (event->process->index) {
		snprintf(text, sizeof(text), "%u", export->timeline.pids[event->process->index]);
		attach(stream, entity, "processId", text);
	}
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		snprintf(text, sizeof(text), ARMNN_ARG_PREFIX "%s", arg.key);
		attach(stream, entity, text,
		       arg.type == LIBTRACE_ARG_STRING ? arg.text : number_text(&arg).text);
	}
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct armnn_export *export = context;
	struct armnn_stream *stream = &export->stream;
	bool nests = event->type == LIBTRACE_RANGE && !(event->flags & LIBTRACE_ASYNC);
	uint64_t entity = nests ? entity_at(export, event, event->depth, event->ts_ns) : armnn_entity(stream);
	uint64_t ns = (uint64_t)timeline_ns(&export->timeline, event);

	attach_labels(export, entity, event);
	if (event->parent) {
		uint64_t parent = entity_at(export, event, event->depth - 1, event->parent->ts_ns);

		armnn_relate(stream, ARMNN_LINK_RETENTION, parent, entity, armnn_label(stream, "child"));
	}
	armnn_relate(stream, ARMNN_LINK_EXECUTION, entity, armnn_event(stream, ns, event->tid),
		     stream->start_class);
	if (!(event->flags & LIBTRACE_OPEN)) {
		uint64_t end = armnn_event(stream, ns + (uint64_t)event->dur_ns,
					   event->end_tid ? event->end_tid : event->tid);

		armnn_relate(stream, ARMNN_LINK_EXECUTION, entity, end, stream->end_class);
	}
	return ferror_unlocked(stream->out);
}

int export_armnn(struct libtrace_reader *reader, FILE *out)
{
	const struct libtrace_process *first = libtrace_process_at(reader, 0);
	struct armnn_export export = {.threads = {.value_size = sizeof(struct ancestors)}};
	char *name = timeline_process_name(first);
	int result;

	timeline_init(&export.timeline, reader);
	/* Times are integers here, so only negative ones call for another origin. */
	if (export.timeline.origin_ns > 0)
		export.timeline.origin_ns = 0;
	armnn_begin(&export.stream, out, first->pid, name);
	result = libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER, write_event,
			       &export);
	armnn_finish(&export.stream);
	if (export.stream.written_bytes > ARMNN_READ_MAX_BYTES)
		warn("the export is over %d MiB, more than tracectl reads back; --from and --to choose a window",
		     ARMNN_READ_MAX_BYTES >> 20);
	for (size_t i = 0; i < export.threads.count; i++)
		free(((struct ancestors *)export.threads.values[i])->by_depth);
	dictionary_free(&export.threads);
	timeline_free(&export.timeline);
	free(name);
	return result;
}

/* Arm NN's timeline stream: each event is an entity with labels, a start and an end. */
#include "analysis/export/arg_text.h"
#include "analysis/export/armnn_stream.h"
#include "analysis/export/export.h"
#include "analysis/export/timeline.h"
#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/util/message.h"

struct armnn_export {
	struct armnn_stream stream;
	struct timeline timeline;
	struct dictionary threads; /* of struct ancestry */
};

/* Children come before their parent, so the first of them declares it. */
static uint64_t entity_of(struct armnn_export *export, const struct libtrace_event *event,
			  const struct libtrace_event *range, size_t depth)
{
	const uint64_t key[] = {event->process->index, event->thread};
	uintptr_t *guid =
		ancestry_memo(dictionary_get(&export->threads, key, sizeof(key)), event, range, depth);

	return *guid = *guid ?: armnn_entity(&export->stream);
}

static void attach(struct armnn_stream *stream, uint64_t entity, const char *key, const char *text)
{
	uint64_t attribute = armnn_label(stream, key);

	armnn_relate(stream, ARMNN_LINK_LABEL, entity, armnn_label(stream, text), attribute);
}

static void attach_labels(struct armnn_export *export, uint64_t entity, const struct libtrace_event *event)
{
	struct armnn_stream *stream = &export->stream;
	struct libtrace_args arg;
	char text[sizeof(ARMNN_ARG_PREFIX) + sizeof(arg.key_buffer)];

	attach(stream, entity, "name", event->label->name);
	attach(stream, entity, "type",
	       event->flags & LIBTRACE_ASYNC ? "async_range" : event_type_name(event));
	attach(stream, entity, "category", event->label->category);
	if (*label_domain(event->label))
		attach(stream, entity, ARMNN_ARG_PREFIX DOMAIN_ARG, label_domain(event->label));
	/* The stream's metadata names the first process. */
	if (event->process->index)
		attach(stream, entity, "processId",
		       short_format("%u", export->timeline.pids[event->process->index]).text);
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		snprintf(text, sizeof(text), ARMNN_ARG_PREFIX "%s", arg.key);
		attach(stream, entity, text,
		       arg.type == LIBTRACE_ARG_STRING ? arg.text : arg_literal(&arg).text);
	}
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct armnn_export *export = context;
	struct armnn_stream *stream = &export->stream;
	bool nests = event->type == LIBTRACE_RANGE && !(event->flags & LIBTRACE_ASYNC);
	uint64_t entity = nests ? entity_of(export, event, event, event->depth) : armnn_entity(stream);
	uint64_t ns = (uint64_t)timeline_ns(&export->timeline, event);

	attach_labels(export, entity, event);
	if (event->parent) {
		uint64_t parent = entity_of(export, event, event->parent, event->depth - 1);

		armnn_relate(stream, ARMNN_LINK_RETENTION, parent, entity, armnn_label(stream, "child"));
	}
	armnn_relate(stream, ARMNN_LINK_EXECUTION, entity, armnn_event(stream, ns, event->tid),
		     stream->start_class);
	if (!(event->flags & LIBTRACE_OPEN)) {
		uint64_t end =
			armnn_event(stream, ns + (uint64_t)event->dur_ns, event->end_tid ?: event->tid);

		armnn_relate(stream, ARMNN_LINK_EXECUTION, entity, end, stream->end_class);
	}
	return ferror_unlocked(stream->out);
}

int export_armnn(struct libtrace_reader *reader, FILE *out)
{
	const struct libtrace_process *first = libtrace_process_at(reader, 0);
	struct armnn_export export = {.threads = {.value_size = sizeof(struct ancestry)}};
	SCOPED char *name = timeline_process_name(first);
	int result;

	timeline_init(&export.timeline, reader);
	/* Times are integers here, so only negative ones call for another origin. */
	if (export.timeline.origin_ns > 0)
		export.timeline.origin_ns = 0;
	armnn_begin(&export.stream, out, first->pid, name);
	result = pass_in_order(reader, EXPORTED_TYPES, write_event, &export);
	armnn_finish(&export.stream);
	if (export.stream.written_bytes > ARMNN_READ_MAX_BYTES)
		warn("the export is over %d MiB, more than tracectl reads back; --from and --to choose a window",
		     ARMNN_READ_MAX_BYTES >> 20);
	for (size_t i = 0; i < export.threads.count; i++)
		free(((struct ancestry *)export.threads.values[i])->by_depth);
	dictionary_free(&export.threads);
	timeline_free(&export.timeline);
	return result;
}

#include "analysis/import/trace_event/dialects.h"

#include "analysis/util/array.h"
#include "analysis/util/own_export.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	GAPS_MAX = 16384,
	POINTER_TEXT_BYTES = sizeof("0x0123456789abcdef")
};

static bool field_is(const struct json_event *event, enum event_field which, const char *text)
{
	return !strcmp(event->fields[which].text, text);
}

static bool is_in(const struct json_event *event, enum category category)
{
	return field_is(event, EVENT_CATEGORY, category_name(category));
}

/* Only if it would be written the same again. */
static void restore_pointer(struct arg *arg)
{
	char text[POINTER_TEXT_BYTES];
	char again[POINTER_TEXT_BYTES];
	uint64_t address;

	if (arg->type != ARG_STRING || arg->bits >= sizeof(text) || !arg->bits || arg->text[0] != '0')
		return;
	copy_text(text, sizeof(text), arg->text, arg->bits);
	address = strtoull(text, NULL, 16);
	snprintf(again, sizeof(again), "0x%" PRIx64, address);
	if (!strcmp(text, again)) {
		arg->type = ARG_POINTER;
		arg->bits = address;
	}
}

/* Returns whether it remains an argument. */
static bool take_own_arg(const struct json_event *event, const struct arg *arg, struct own_meaning *own)
{
	uint8_t flag = arg_is(arg, "cut")         ? RECORD_CUT
		       : arg_is(arg, "truncated") ? RECORD_TRUNCATED
		       : arg_is(arg, "forwarded") ? RECORD_FORWARDED
						  : 0;

	if (arg->type == ARG_BOOL && arg->bits && (flag || arg_is(arg, "open"))) {
		own->record_flags |= flag;
		own->is_open |= !flag;
		return false;
	}
	if (arg->type == ARG_STRING && arg_is(arg, DOMAIN_ARG) && arg->bits < sizeof(own->domain)) {
		copy_text(own->domain, sizeof(own->domain), arg->text, arg->bits);
		return false;
	}
	if (arg_is(arg, "run") && is_in(event, CATEGORY_ONNXIFI))
		own->async_id = arg->bits;
	own->is_folded |= arg_is(arg, POLLS_KEY) && is_in(event, CATEGORY_MPI);
	own->has_end_args |= own->is_folded || arg_is(arg, "unwound") || arg_is(arg, "error");
	return true;
}

/* They keep their order, and stay clear of the numbers of inferences. */
static uint64_t task_range_id(const struct word *word)
{
	uint64_t id = strtoull(word->text, NULL, 16);

	return id ? id + (1ULL << 61) : 0;
}

static uint8_t *put_task_args(uint8_t *out, const struct word *fields)
{
	struct arg task = arg_make("", ARG_TASK, strtoull(fields[EVENT_TASK].text, NULL, 16));
	struct arg range = arg_make("", ARG_TASK_RANGE, task_range_id(&fields[EVENT_IN_RANGE]));

	out = fields[EVENT_TASK].is_given ? arg_write(out, &task) : out;
	return fields[EVENT_IN_RANGE].is_given ? arg_write(out, &range) : out;
}

void take_own_args(struct conversion *conversion, struct json_event *event, struct own_meaning *own)
{
	const uint8_t *at = event->args;
	uint8_t kept[2 * ARGS_MAX_BYTES]; /* an address may be longer than its text */
	uint8_t *out = put_task_args(kept, event->fields);
	struct arg arg;

	own->async_id = task_range_id(&event->fields[EVENT_RANGE]);
	conversion->has_tasks |= own->async_id;
	if (field_is(event, EVENT_SOURCE, TORCH_SCOPE_SOURCE))
		strcpy(own->domain, TORCH_SCOPE_SOURCE);
	own->is_on_lane = is_in(event, CATEGORY_ONNXIFI_BACKEND);
	while (next_arg(event, &at, &arg)) {
		if (!take_own_arg(event, &arg, own))
			continue;
		restore_pointer(&arg);
		out = arg_write(out, &arg);
	}
	if (out - kept <= ARGS_MAX_BYTES) {
		event->args_bytes = (size_t)(out - kept);
		memcpy(event->args, kept, event->args_bytes);
	}
}

/* torch.profiler draws its own span and its two ends, on processes that it makes up. */
static bool is_profilers_own(const struct json_event *event)
{
	return (field_is(event, EVENT_PID, "Spans") && field_is(event, EVENT_CATEGORY, "Trace")) ||
	       (field_is(event, EVENT_PID, "Traces") &&
		!strncmp(event->fields[EVENT_TID].text, "Trace ", strlen("Trace "))) ||
	       (field_is(event, EVENT_PID, "") && !strcmp(event->name, "Record Window End"));
}

bool is_decoration(const struct conversion *conversion, const struct json_event *event)
{
	if (!conversion->is_export)
		return is_profilers_own(event);
	/* The slice that an arrow is tied to, and the arrows that follow from inferences and tasks. */
	if (field_is(event, EVENT_PHASE, "X"))
		return field_is(event, EVENT_CATEGORY, LINK_CATEGORY) && field_is(event, EVENT_DUR, "0");
	return (field_is(event, EVENT_PHASE, "s") || field_is(event, EVENT_PHASE, "f")) &&
	       (is_in(event, CATEGORY_ONNXIFI) || (conversion->has_tasks && !strcmp(event->name, "task")));
}

static bool find_arg(const struct json_event *event, const char *key, enum arg_type type, struct arg *arg)
{
	for (const uint8_t *at = event->args; next_arg(event, &at, arg);)
		if (arg_is(arg, key) && arg->type == type)
			return true;
	return false;
}

static void take_text_arg(const struct json_event *event, const char *key, char *out, size_t capacity)
{
	struct arg arg;

	if (find_arg(event, key, ARG_STRING, &arg))
		copy_text(out, capacity, arg.text, arg.bits);
}

static int take_gap(struct conversion *conversion, const struct json_event *event, uint32_t process)
{
	struct told_gap gap = {.process = process};
	struct arg count;

	if (!find_arg(event, "count", ARG_SIGNED, &count) || count.bits >> 48 ||
	    conversion->gap_count == GAPS_MAX)
		return 0;
	gap.count = count.bits;
	take_text_arg(event, "kind", gap.kind, sizeof(gap.kind));
	take_text_arg(event, "what", gap.what, sizeof(gap.what));
	if (!ARRAY_GROW(conversion->gaps, conversion->gap_count))
		return reader_fail(conversion->import.reader, "out of memory");
	conversion->gaps[conversion->gap_count++] = gap;
	return 0;
}

/* The other kinds only arrange a viewer's rows. */
int take_metadata(struct conversion *conversion, const struct json_event *event)
{
	const char *pid = event->fields[EVENT_PID].text;
	struct json_process *process = tracks_process(conversion, pid);
	struct json_thread *thread;

	if (!process)
		return -1;
	if (!strcmp(event->name, GAP_METADATA))
		return take_gap(conversion, event, process->index);
	if (!strcmp(event->name, "process_name"))
		take_text_arg(event, "name", process->name, sizeof(process->name));
	if (!strcmp(event->name, "process_labels"))
		take_text_arg(event, "labels", process->labels, sizeof(process->labels));
	if (strcmp(event->name, "thread_name") != 0)
		return 0;
	thread = tracks_thread(conversion, pid, event->fields[EVENT_TID].text);
	if (thread)
		take_text_arg(event, "name", thread->id.name, sizeof(thread->id.name));
	return thread ? 0 : -1;
}

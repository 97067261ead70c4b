#include "analysis/model/events.h"

#include "analysis/util/memory.h"
#include "common/parse.h"
#include "format/decoder.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

const char *event_type_name(const struct libtrace_event *event)
{
	return event->type == LIBTRACE_RANGE ? "range" : event->type == LIBTRACE_MARK ? "mark" : "counter";
}

struct short_text recorded_name(const struct libtrace_event *event)
{
	const struct label *label = label_of(event);

	return short_format("%.*s", (int)label->raw_bytes, label->raw_bytes ? (const char *)label->raw : "");
}

bool is_inference(const struct libtrace_event *event)
{
	return event->flags & LIBTRACE_ASYNC && !strcmp(event->label->category, "onnxifi");
}

bool is_backend_event(const struct libtrace_event *event)
{
	return event->flags & LIBTRACE_ASYNC && !strcmp(event->label->category, "onnxifi_backend");
}

size_t range_count_crossed(const struct libtrace_event *range)
{
	const char *outermost = (const char *)(range - range->depth);

	return ((const struct decoder *)(outermost - offsetof(struct decoder, open)))->open_count -
	       range->depth;
}

bool range_crosses_namesake(const struct libtrace_event *range)
{
	const struct libtrace_label *own = range->label;

	for (size_t i = range_count_crossed(range); i; i--) {
		const struct libtrace_label *later = range[i].label;

		if (!strcmp(later->name, own->name) && !strcmp(later->source, own->source) &&
		    !strcmp(later->category, own->category))
			return true;
	}
	return false;
}

uint64_t integer_arg(const struct libtrace_event *event, const char *key)
{
	struct libtrace_args arg;

	return libtrace_args_find(&arg, event, key) ? arg.value.u : 0;
}

/* Each poll lasts a nanosecond or more, which bounds what a damaged file can claim. */
uint64_t polls_in(const struct libtrace_event *fold)
{
	return MAX(1, MIN(integer_arg(fold, "polls"), (uint64_t)fold->dur_ns));
}

category_set category_named(const char *name)
{
	unsigned id = CATEGORY_COUNT - 1;

	while (id && strcmp(name, category_name(id)) != 0)
		id--;
	return CATEGORY_BIT(id);
}

bool ended_late(const struct libtrace_event *range)
{
	/* The search is quick, and sets ours apart from a program's own argument "late". */
	return range->encoded_sizes[1] &&
	       memmem(range->encoded_args[1], range->encoded_sizes[1], "unwound", strlen("unwound")) &&
	       integer_arg(range, "late");
}

struct short_text arg_literal(const struct libtrace_args *arg)
{
	if (arg->type == LIBTRACE_ARG_DOUBLE)
		return exact_number(arg->value.d);
	if (arg->type == LIBTRACE_ARG_BOOL)
		return short_format("%s", arg->value.u ? "true" : "false");
	if (arg->type == LIBTRACE_ARG_SIGNED)
		return short_format("%" PRId64, arg->value.i);
	return short_format(arg->type == LIBTRACE_ARG_POINTER ? "0x%" PRIx64 : "%" PRIu64, arg->value.u);
}

bool is_counter_value(const struct libtrace_args *arg, double *value)
{
	*value = arg->type == LIBTRACE_ARG_DOUBLE   ? arg->value.d
		 : arg->type == LIBTRACE_ARG_SIGNED ? (double)arg->value.i
						    : (double)arg->value.u;
	return arg->type != LIBTRACE_ARG_STRING && arg->type != LIBTRACE_ARG_BOOL;
}

char *bad_ending(int signal, int exit_code)
{
	if (signal)
		return text_format("was killed by signal %d (%s)", signal, strsignal(signal));
	return exit_code ? text_format("exited with status %d", exit_code) : NULL;
}

char *process_command_line(const struct libtrace_process *process)
{
	struct text_stream line;

	text_stream_open(&line);
	for (const char *const *word = process->command; *word; word++)
		fprintf(line.out, word == process->command ? "%s" : " %s", *word);
	return text_stream_close(&line);
}

uint64_t records_in(const struct libtrace_reader *reader)
{
	uint64_t records = 0;

	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		records += libtrace_process_at(reader, i)->recorded;
	return records;
}

/* The report's ranges by where they ran, or by the value of an argument. */
#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/questions/report/sections.h"
#include "analysis/util/message.h"

enum {
	KEYS_NAMED = 40
};

#define NO_VALUE "(none)"
#define REST "rest"

char *split_name(const struct report_request *request)
{
	static const char *const names[] = {[BY_THREAD] = "thread",
					    [BY_PROCESS] = "process",
					    [BY_RANK] = "rank",
					    [BY_SITE] = "site",
					    [BY_ARG] = "arg:"};

	return text_format("%s%s", names[request->by], request->key ?: "");
}

static struct value unless_rest(const struct split_part *part, struct value value)
{
	return part->is_rest ? shown_as(REST, known_if(false, value)) : value;
}

/* Whether people would take the string for another kind of value, or for none. */
static bool needs_quotes(const char *text)
{
	char *end;

	strtod(text, &end);
	return !end[strspn(end, " ")] || !strcmp(text, "true") || !strcmp(text, "false") ||
	       !strcmp(text, NO_VALUE) || !strcmp(text, REST);
}

struct value split_value(const struct split_part *part, struct short_text *buffer)
{
	const struct split_place *place = &part->place;
	struct libtrace_args arg;

	arg.type = (enum libtrace_arg_type)place->arg_type;
	arg.value.u = place->arg_bits;
	if (!arg.type)
		return unless_rest(part, shown_as(NO_VALUE, value_text(NULL)));
	if (arg.type == LIBTRACE_ARG_STRING) {
		bool quoted = strlen(place->text) + 2 < sizeof(buffer->text) && needs_quotes(place->text);

		*buffer = short_format("\"%s\"", quoted ? place->text : "");
		return shown_as(quoted ? buffer->text : NULL, value_text(place->text));
	}
	*buffer = arg_literal(&arg);
	if (arg.type == LIBTRACE_ARG_DOUBLE)
		return value_real(arg.value.d);
	return (struct value){arg.type == LIBTRACE_ARG_POINTER ? VALUE_TEXT : VALUE_NUMERAL,
			      .text = buffer->text};
}

static void add_place(struct table *table, const struct split_part *part, const char *name,
		      struct value value)
{
	row_add(table, name, name, unless_rest(part, value));
}

static void add_part(struct table *table, enum audience audience, enum split_by by,
		     const struct split_part *part)
{
	const struct libtrace_process *process =
		part->place.process ?: &(struct libtrace_process){.rank = part->place.rank};
	const char *site = part->place.text;
	struct short_text buffer;

	row_begin(table, audience);
	report_add_name(table, &part->whole->row);
	if (by == BY_THREAD || by == BY_PROCESS)
		add_place(table, part, "pid", value_integer(process->pid));
	if (by == BY_THREAD) {
		add_place(table, part, "tid", value_integer(part->place.tid));
		add_place(table, part, "thread", value_text(part->thread_name));
	}
	if (by == BY_PROCESS || by == BY_RANK)
		add_place(table, part, "rank", known_if(process->rank >= 0, value_integer(process->rank)));
	if (by == BY_PROCESS)
		add_place(table, part, "host", value_text(process->host));
	if (by == BY_SITE)
		add_place(table, part, "site", value_text(site && *site ? site : NULL));
	if (by == BY_ARG)
		add_place(table, part, "value", split_value(part, &buffer));
	report_add_metrics(table, &part->tally);
	row_add_trailing(table, REST, known_if(part->is_rest, value_flag(true)));
}

struct table *report_split(const struct report *report)
{
	static const struct tally no_tally = {.row.name = ""};
	const struct tally_list *list = &report->summary.ranges;
	struct table *table = table_new(report->answer, TABLE_PLAIN);
	enum split_by by = report->request->by;
	SCOPED char *name = split_name(report->request);
	SCOPED char *heading = text_format("Ranges by %s", name);

	add_part(table, FOR_NOBODY, by, &(struct split_part){.whole = &no_tally});
	for (size_t i = 0; i < rows_shown(report, list->count); i++) {
		struct part_list parts = split_parts(&report->split, list->items[i]);

		for (size_t j = 0; j < parts.count; j++)
			add_part(table, FOR_ALL, by, parts.items[j]);
	}
	answer_show(report->answer, heading, table);
	report_say_left_out(report, list->count, " names");
	return table;
}

static int add_keys(const struct libtrace_event *range, void *context)
{
	struct dictionary *keys = context;
	struct libtrace_args arg;

	for (libtrace_args_begin(&arg, range); !(range->flags & RANGE_UNCOUNTED) && libtrace_args_next(&arg);)
		dictionary_get(keys, arg.key, strlen(arg.key));
	return keys->count > KEYS_NAMED;
}

int split_refuse_key(const struct report *report)
{
	struct dictionary keys = {0};
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	int result = pass_in_order(report->reader, LIBTRACE_RANGE, add_keys, &keys);

	fputs(keys.count ? "they have " : "none has any argument", out);
	for (size_t i = 0; i < keys.count && i < KEYS_NAMED; i++)
		fprintf(out, "%s'%s'", i ? ", " : "", dictionary_key(&keys, keys.values[i], NULL));
	fputs(keys.count > KEYS_NAMED ? " and more" : "", out);
	text_stream_close(&list);
	if (result >= 0)
		complain("--by: no finished range has the argument '%s'; %s", report->request->key,
			 list.text);
	free(list.text);
	dictionary_free(&keys);
	return -1;
}

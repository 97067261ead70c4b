/* What the collector noted for the report: snapshots and warnings. */
#include "analysis/questions/report/report.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void read_notes(struct libtrace_reader *reader, libtrace_handler handler, void *context)
{
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		libtrace_read_notes(reader, i, handler, context);
}

static const char *text_of(const struct libtrace_event *note, const char *key, struct libtrace_args *arg)
{
	return libtrace_args_find(arg, note, key) && arg->type == LIBTRACE_ARG_STRING ? arg->text : "";
}

/* 0 if the note has none. */
static int64_t number_of(const struct libtrace_event *note, const char *key)
{
	struct libtrace_args arg;

	return libtrace_args_find(&arg, note, key) && arg.type != LIBTRACE_ARG_STRING &&
			       arg.value.u < 1ULL << 62
		       ? arg.value.i
		       : 0;
}

/* As --from and --to take it, rounded outwards. */
static void add_offset(struct table *table, const struct libtrace_event *note, const char *key,
		       int64_t round_up_ns)
{
	int64_t ns = number_of(note, key) - note->process->run_first_ns;
	int64_t ms = ns > 0 ? (ns + round_up_ns) / 1000000 : 0;
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64 ".%03" PRId64 "s", ms / 1000, ms % 1000);
	table_add(table, text);
}

static int add_snapshot_row(const struct libtrace_event *note, void *table)
{
	struct libtrace_args arg;

	if (strcmp(note->label->name, "snapshot") != 0)
		return 0;
	table_add_number(table, note->process->pid);
	add_offset(table, note, "from_ns", 0);
	add_offset(table, note, "to_ns", 999999);
	table_add(table, text_of(note, "cause", &arg));
	return 0;
}

void report_write_snapshot_table(const struct report *report, struct page *page)
{
	struct table table;

	table_begin(&table, "pid,from,to,<cause");
	read_notes(report->reader, add_snapshot_row, &table);
	table_print(&table, page, "Snapshots");
}

struct json_list {
	FILE *out;
	size_t count;
};

static int put_snapshot(const struct libtrace_event *note, void *context)
{
	struct json_list *list = context;
	struct libtrace_args arg;

	if (strcmp(note->label->name, "snapshot") != 0)
		return 0;
	fprintf(list->out, "%s\n  {\"process\":%zu,\"pid\":%u,\"cause\":", list->count++ ? "," : "",
		note->process->index, note->process->pid);
	put_json_string(list->out, text_of(note, "cause", &arg));
	fputs(",\"name\":", list->out);
	put_json_string(list->out, text_of(note, "name", &arg));
	fprintf(list->out, ",\"dur_ns\":%" PRId64 ",\"from_ns\":%" PRId64 ",\"to_ns\":%" PRId64 "}",
		number_of(note, "dur_ns"), number_of(note, "from_ns"), number_of(note, "to_ns"));
	return 0;
}

void report_write_snapshot_member(const struct report *report, FILE *out)
{
	fputs(",\n \"snapshots\":[", out);
	read_notes(report->reader, put_snapshot, &(struct json_list){out, 0});
	fputc(']', out);
}

struct taker {
	void (*take)(const char *sentence, void *context);
	void *context;
};

static int take_warning(const struct libtrace_event *note, void *context)
{
	const struct taker *taker = context;
	struct libtrace_args arg;
	char *sentence;

	if (!strcmp(note->label->name, "warning"))
		sentence = text_format("Process %u: %s", note->process->pid, text_of(note, "text", &arg));
	else if (!strcmp(note->label->name, "trigger") && number_of(note, "suppressed"))
		sentence = text_format(
			"Process %u: slow ranges without a snapshot of their own: %s (snapshots are limited in rate and number)",
			note->process->pid, human_count((uint64_t)number_of(note, "suppressed")).text);
	else
		return 0;
	taker->take(sentence, taker->context);
	free(sentence);
	return 0;
}

void report_each_warning(const struct report *report, void (*take)(const char *sentence, void *context),
			 void *context)
{
	read_notes(report->reader, take_warning, &(struct taker){take, context});
}

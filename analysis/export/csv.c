/* A row for each range, mark and counter value, for spreadsheets and data frames. */
#include "analysis/render/csv.h"
#include "analysis/export/arg_text.h"
#include "analysis/export/export.h"
#include "analysis/model/events.h"
#include "analysis/model/time_order.h"

struct csv {
	FILE *out;
	struct text_stream args;
};

static void put_text_cell(FILE *out, const char *text)
{
	putc_unlocked(',', out);
	put_csv_field(out, text);
}

static void put_integer_cell(FILE *out, int64_t value)
{
	putc_unlocked(',', out);
	put_integer(out, value);
}

static void begin_row(FILE *out, const char *type, const struct libtrace_event *event)
{
	fputs_unlocked(type, out);
	put_text_cell(out, event->label->category);
	put_text_cell(out, event->label->name);
	put_text_cell(out, event->process->host);
	putc_unlocked(',', out);
	if (event->process->rank >= 0)
		put_integer(out, event->process->rank);
	put_integer_cell(out, event->process->pid);
	put_integer_cell(out, event->tid);
	put_integer_cell(out, aligned_ns(event));
}

static void end_row(FILE *out, const char *args, const struct libtrace_event *event)
{
	put_text_cell(out, args);
	put_text_cell(out, label_domain(event->label));
	putc_unlocked('\n', out);
}

static void end_with_args(struct csv *csv, const struct libtrace_event *event)
{
	fputs_unlocked(",,", csv->out);
	end_row(csv->out, args_text_of(&csv->args, event) ?: "", event);
}

static void write_range(struct csv *csv, const struct libtrace_event *range)
{
	begin_row(csv->out, "range", range);
	put_integer_cell(csv->out, range->dur_ns);
	put_integer_cell(csv->out, range_self_ns(range));
	put_integer_cell(csv->out, range->depth);
	put_integer_cell(csv->out, !!(range->flags & LIBTRACE_ASYNC));
	put_integer_cell(csv->out, !!(range->flags & LIBTRACE_OPEN));
	end_with_args(csv, range);
}

static void begin_instant(FILE *out, const char *type, const struct libtrace_event *event)
{
	begin_row(out, type, event);
	fputs_unlocked(",,,,,", out);
}

static void write_counter(FILE *out, const struct libtrace_event *counter)
{
	struct libtrace_args arg;
	double value;

	for (libtrace_args_begin(&arg, counter); libtrace_args_next(&arg);) {
		if (!is_counter_value(&arg, &value))
			continue;
		begin_instant(out, "counter", counter);
		put_text_cell(out, arg.key);
		putc_unlocked(',', out);
		fputs_unlocked(
			(arg.type == LIBTRACE_ARG_POINTER ? exact_number(value) : arg_literal(&arg)).text,
			out);
		end_row(out, "", counter);
	}
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct csv *csv = context;

	if (event->type == LIBTRACE_RANGE) {
		write_range(csv, event);
	} else if (event->type == LIBTRACE_MARK) {
		begin_instant(csv->out, "mark", event);
		end_with_args(csv, event);
	} else {
		write_counter(csv->out, event);
	}
	return ferror_unlocked(csv->out);
}

int export_csv(struct libtrace_reader *reader, FILE *out)
{
	struct csv csv = {.out = out};
	int result;

	fputs("type,cat,name,host,rank,pid,tid,ts_ns,dur_ns,self_ns,depth,async,open,key,value,args,domain\n",
	      out);
	result = pass_in_order(reader, EXPORTED_TYPES, write_event, &csv);
	args_text_free(&csv.args);
	return result;
}

/* tracectl dump */
#include "analysis/cli/command.h"
#include "analysis/questions/report/report.h"
#include "analysis/render/escape.h"
#include "analysis/util/units.h"

#include <inttypes.h>

static const char *type_name(const struct libtrace_event *event)
{
	return event->type == LIBTRACE_RANGE ? "range" : event->type == LIBTRACE_MARK ? "mark" : "counter";
}

static void put_field(const char *key, int64_t value)
{
	fputs_unlocked(key, stdout);
	put_integer(stdout, value);
}

static void put_text_field(const char *key, const char *text)
{
	fputs_unlocked(key, stdout);
	put_json_string(stdout, text);
}

static const char *site_name(struct libtrace_reader *reader, const struct libtrace_event *event)
{
	if (!event->label->memo)
		event->label->memo = (void *)libtrace_site_name(reader, event->process, event->label->site);
	return event->label->memo;
}

static int write_json_line(const struct libtrace_event *event, void *reader)
{
	put_text_field("{\"type\":", type_name(event));
	put_text_field(",\"cat\":", event->label->category);
	put_text_field(",\"name\":", event->label->name);
	put_field(",\"pid\":", event->process->pid);
	put_field(",\"tid\":", event->tid);
	put_field(",\"ts_ns\":", event->ts_ns);
	if (event->type == LIBTRACE_RANGE) {
		put_field(",\"dur_ns\":", event->dur_ns);
		put_field(",\"depth\":", event->depth);
		fputs_unlocked(event->flags & LIBTRACE_ASYNC ? ",\"async\":true" : ",\"async\":false",
			       stdout);
		fputs_unlocked(event->flags & LIBTRACE_OPEN ? ",\"open\":true" : ",\"open\":false", stdout);
	}
	if (event->label->source[0])
		put_text_field(",\"source\":", event->label->source);
	if (event->label->site)
		put_text_field(",\"site\":", site_name(reader, event));
	put_text_field(",\"thread\":", event->thread_name);
	fputs_unlocked(",\"args\":{", stdout);
	put_json_args(stdout, event);
	fputs_unlocked("}}\n", stdout);
	return ferror_unlocked(stdout);
}

static int write_text_line(const struct libtrace_event *event, void *unused)
{
	enum {
		INDENT_MAX = 20,
		DURATION_COLUMNS = 9
	};
	struct short_text duration =
		event->type == LIBTRACE_RANGE ? human_time((double)event->dur_ns) : (struct short_text){""};
	struct libtrace_args arg;

	(void)unused;
	printf("%14.9f %*s%s %7u %7u  %-7s %-8s %*s",
	       (double)(event->ts_ns - event->process->run_first_ns) / 1e9,
	       DURATION_COLUMNS - (int)put_terminal(NULL, duration.text), "", duration.text,
	       event->process->pid, event->tid,
	       event->flags & LIBTRACE_OPEN    ? "open"
	       : event->flags & LIBTRACE_ASYNC ? "async"
					       : type_name(event),
	       event->label->category, 2 * (int)(event->depth < INDENT_MAX ? event->depth : INDENT_MAX), "");
	put_terminal(stdout, event->label->name);
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		fputs("  ", stdout);
		put_terminal(stdout, arg.key);
		putchar('=');
		put_json_arg_value(stdout, &arg);
	}
	putchar('\n');
	return ferror_unlocked(stdout);
}

static int run(const struct invocation *invocation)
{
	bool as_json = option_choice(invocation, "format");
	struct libtrace_reader *reader = open_operands(invocation, 0);

	if (!as_json)
		printf("%14s %9s %7s %7s  %-7s %-8s %s\n", "start (s)", "duration", "pid", "tid", "type",
		       "category", "name");
	if (libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER,
			  as_json ? write_json_line : write_text_line, reader) < 0)
		fail("%s", libtrace_error(reader));
	warn_of_losses(reader);
	libtrace_reader_free(reader);
	return STATUS_DONE;
}

const struct command command_dump = {
	.name = "dump",
	.usage = "PATH... [OPTION]...",
	.summary = "every event, one a line; a range comes when it ends",
	.examples = "  tracectl dump libtrace-out --from 1.5s --to 1.6s\n"
		    "  tracectl dump libtrace-out --format jsonl | jq 'select(.dur_ns > 1e6)'\n",
	.options = (const struct option_spec[]){{"format", 0, "text|jsonl", "text by default"}, {0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

/* tracectl dump */
#include "analysis/cli/command.h"
#include "analysis/export/arg_text.h"
#include "analysis/export/export.h"
#include "analysis/model/caveats.h"
#include "analysis/model/events.h"
#include "analysis/util/visible.h"

static const char *site_name(struct libtrace_reader *reader, const struct libtrace_event *event)
{
	if (!event->label->memo)
		event->label->memo = (void *)libtrace_site_name(reader, event->process, event->label->site);
	return event->label->memo;
}

static int write_json_line(const struct libtrace_event *event, void *reader)
{
	struct json json = {.out = stdout};

	json_open(&json, NULL, '{');
	json_text(&json, "type", event_type_name(event));
	json_text(&json, "cat", event->label->category);
	json_text(&json, "name", event->label->name);
	json_integer(&json, "pid", event->process->pid);
	json_integer(&json, "tid", event->tid);
	json_integer(&json, "ts_ns", event->ts_ns);
	if (event->type == LIBTRACE_RANGE) {
		json_integer(&json, "dur_ns", event->dur_ns);
		json_integer(&json, "depth", event->depth);
		json_flag(&json, "async", event->flags & LIBTRACE_ASYNC);
		json_flag(&json, "open", event->flags & LIBTRACE_OPEN);
	}
	if (event->label->source[0])
		json_text(&json, "source", event->label->source);
	if (*label_domain(event->label))
		json_text(&json, "domain", event->label->source);
	if (event->label->site)
		json_text(&json, "site", site_name(reader, event));
	json_text(&json, "thread", event->thread_name);
	json_open_args(&json, "args", event);
	json_close(&json, '}');
	json_close(&json, '}');
	putc_unlocked('\n', stdout);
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
					       : event_type_name(event),
	       event->label->category, 2 * (int)(event->depth < INDENT_MAX ? event->depth : INDENT_MAX), "");
	if (*label_domain(event->label)) {
		put_terminal(stdout, event->label->source);
		putchar(':');
	}
	put_terminal(stdout, event->label->name);
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		fputs("  ", stdout);
		put_terminal(stdout, arg.key);
		putchar('=');
		json_arg(&(struct json){.out = stdout}, NULL, &arg);
	}
	putchar('\n');
	return ferror_unlocked(stdout);
}

static int execute(struct invocation *invocation)
{
	bool as_json = option_number(invocation, "format", 0);

	if (open_reader(invocation, 0))
		return -1;
	if (!as_json)
		printf("%14s %9s %7s %7s  %-7s %-8s %s\n", "start (s)", "duration", "pid", "tid", "type",
		       "category", "name");
	if (pass_in_order(invocation->reader, EXPORTED_TYPES, as_json ? write_json_line : write_text_line,
			  invocation->reader) < 0)
		return -1;
	caveats_warn((struct gathered){.reader = invocation->reader});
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
	.execute = execute,
};

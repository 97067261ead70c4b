/* The two ends of a command: the traces that it reads, and the output that it writes. */
#include "analysis/cli/command.h"
#include "analysis/cli/progress.h"
#include "analysis/reader/for_model.h"
#include "analysis/render/destination.h"

#include <signal.h>
#include <string.h>

static void show_warning(const char *message, void *unused)
{
	(void)unused;
	warn("%s", message);
}

/* A command that takes all filters may do the work of one itself. Others list the few that they take. */
static bool is_filter(const struct command *command, const struct given_option *option)
{
	const struct libtrace_filter *filter = libtrace_filters();

	if (command->groups & TAKES_FILTERS)
		return option->group == TAKES_FILTERS;
	while (filter->name && strcmp(filter->name, option->name) != 0)
		filter++;
	return filter->name;
}

/* An imported file has categories of its own, which only opening it shows. */
static int set_filter(struct libtrace_reader *reader, const struct invocation *invocation,
		      const struct given_option *option)
{
	if (!libtrace_set_filter(reader, option->name, option->value))
		return 0;
	for (size_t i = 0; i < invocation->operand_count && !strcmp(option->name, "category"); i++)
		if (path_has_imports(invocation->operands[i]))
			return libtrace_set_categories(reader, option->value);
	return -1;
}

struct libtrace_reader *reader_for(const struct invocation *invocation, const char *left_out)
{
	struct libtrace_reader *reader = allocated(libtrace_reader_new());

	libtrace_on_warning(reader, show_warning, NULL);
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (is_filter(invocation->command, option) && strcmp(option->name, left_out ?: "") != 0 &&
		    set_filter(reader, invocation, option)) {
			complain("--%s", libtrace_error(reader));
			libtrace_reader_free(reader);
			return NULL;
		}
	}
	return reader;
}

int open_reader(struct invocation *invocation, size_t first_path)
{
	const struct command *command = invocation->command;

	invocation->reader = reader_for(invocation, NULL);
	if (!invocation->reader)
		return -1;
	if (invocation->operand_count <= first_path)
		return fail("%s needs a trace file or directory: tracectl %s %s", command->name,
			    command->name, command->usage);
	/* A closed pipe ends the work at once and quietly, even if our parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	progress_follow(invocation->reader);
	if (libtrace_open(invocation->reader, (const char *const *)invocation->operands + first_path,
			  invocation->operand_count - first_path))
		return fail("%s", libtrace_error(invocation->reader));
	return 0;
}

int open_output(struct invocation *invocation)
{
	invocation->out = invocation->out ?: destination_open(option_text(invocation, "output"));
	return invocation->out ? 0 : -1;
}

int give_answer(struct invocation *invocation)
{
	if (open_output(invocation))
		return -1;
	answer_write(&invocation->answer, invocation->out);
	return destination_close(invocation->out) ?: (int)invocation->answer.status;
}

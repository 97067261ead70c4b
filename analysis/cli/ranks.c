/* tracectl ranks */
#include "analysis/cli/command.h"
#include "analysis/questions/ranks/job.h"
#include "analysis/questions/report/report.h"
#include "analysis/render/destination.h"

enum format {
	AS_TEXT,
	AS_JSON,
	AS_MARKDOWN
};

static int run(const struct invocation *invocation)
{
	enum format format = option_format(invocation, option_text(invocation, "output"));
	struct libtrace_reader *reader = open_operands(invocation, 0);
	struct job job = {
		.wait_glob = option_text(invocation, "wait"),
		.step_name = option_text(invocation, "step"),
		.some_ranks_only = option_text(invocation, "rank") || option_text(invocation, "pid"),
	};
	FILE *out;

	job_find_ranks(&job, reader);
	job_measure(&job, reader);
	job_judge(&job);
	warn_of_losses(reader);
	out = destination_open(option_text(invocation, "output"));
	if (format == AS_JSON)
		job_write_json(&job, out);
	else
		job_write_page(&job, &(struct page){.out = out, .markdown = format == AS_MARKDOWN});
	destination_close(out);
	job_free(&job);
	libtrace_reader_free(reader);
	return STATUS_DONE;
}

const struct command command_ranks = {
	.name = "ranks",
	.usage = "PATH... [OPTION]...",
	.summary = "which rank of a job holds the others up, and where a hung job stands",
	.examples = "  tracectl ranks libtrace-out\n"
		    "  tracectl ranks libtrace-out --last --wait 'exchange*' --format json\n",
	.options =
		(const struct option_spec[]){
			{"format", 0, "text|json|md", "by default from the suffix of FILE, else text"},
			{"output", 'o', "FILE", "instead of stdout"},
			{"wait", 0, "GLOB", "the ranges in which ranks wait for each other"},
			{"step", 0, "NAME", "the range whose end ends a round"},
			{0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

/* tracectl explain */
#include "analysis/cli/command.h"
#include "analysis/questions/explain/tail.h"
#include "analysis/questions/report/report.h"
#include "analysis/render/destination.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum format {
	AS_TEXT,
	AS_JSON,
	AS_MARKDOWN
};

enum {
	WORST_BY_DEFAULT = 5
};

static void put_shell_word(FILE *out, const char *word)
{
	bool plain = *word;

	for (const char *c = word; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
	fputs(plain ? "" : "'", out);
	for (const char *c = word; *c; c++)
		if (*c == '\'')
			fputs("'\\''", out);
		else
			fputc(*c, out);
	fputs(plain ? "" : "'", out);
}

/* The paths and the choice of run, as a shell needs them. */
static char *inputs_as_words(const struct invocation *invocation)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		fail("out of memory");
	for (size_t i = 1; i < invocation->operand_count; i++) {
		fputs(i > 1 ? " " : "", out);
		fputs(invocation->operands[i][0] == '-' ? "./" : "", out);
		put_shell_word(out, invocation->operands[i]);
	}
	fputs(option_text(invocation, "last") ? " --last" : "", out);
	if (option_text(invocation, "run")) {
		fputs(" --run ", out);
		put_shell_word(out, option_text(invocation, "run"));
	}
	if (fclose(out))
		fail("out of memory");
	return text;
}

static int run(const struct invocation *invocation)
{
	enum format format = option_format(invocation, option_text(invocation, "output"));
	uint64_t worst_count = option_count(invocation, "top", WORST_BY_DEFAULT);
	struct libtrace_reader *reader;
	struct tail tail;
	char *inputs;
	FILE *out;

	if (invocation->operand_count < 2)
		fail("explain needs a range's name and a trace: tracectl explain %s",
		     invocation->command->usage);
	if (worst_count > TAIL_WORST_MAX)
		fail("--top: explain lists at most %d", TAIL_WORST_MAX);
	reader = open_operands(invocation, 1);
	tail_explain(&tail, reader, invocation->operands[0], worst_count);
	inputs = inputs_as_words(invocation);
	out = destination_open(option_text(invocation, "output"));
	if (format == AS_JSON)
		tail_write_json(&tail, inputs, out);
	else
		tail_write_page(&tail, inputs, &(struct page){.out = out, .markdown = format == AS_MARKDOWN});
	destination_close(out);
	warn_of_losses(reader);
	free(inputs);
	tail_free(&tail);
	libtrace_reader_free(reader);
	return STATUS_DONE;
}

const struct command command_explain = {
	.name = "explain",
	.usage = "NAME PATH... [OPTION]...",
	.summary = "why the slowest 1% of a name's ranges are slower than the typical ones",
	.examples = "  tracectl explain request libtrace-out\n"
		    "  tracectl explain inference libtrace-out --from 30s --format json\n"
		    "  tracectl explain step libtrace-out --group 'step [0-9]+=step'\n",
	.options = (const struct option_spec[]){{"format", 0, "text|json|md",
						 "by default from the suffix of FILE, else text"},
						{"output", 'o', "FILE", "instead of stdout"},
						{"top", 0, "N", "list the worst N; 5 by default"},
						{0}},
	.groups = TAKES_FILTERS,
	.run = run,
};

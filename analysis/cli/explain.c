/* tracectl explain */
#include "analysis/cli/command.h"
#include "analysis/model/caveats.h"
#include "analysis/questions/explain/tail.h"
#include "analysis/util/visible.h"

#include <ctype.h>
#include <string.h>

enum {
	WORST_BY_DEFAULT = 5
};

static void put_shell_word(FILE *out, const char *word)
{
	SCOPED char *quoted = shell_quoted(word);
	bool plain = *word;

	for (const char *c = word; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
	fputs(plain ? word : quoted, out);
}

/* The paths and the choice of run, as a shell needs them. */
static char *inputs_as_words(const struct invocation *invocation)
{
	struct text_stream words;
	FILE *out = text_stream_open(&words);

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
	return text_stream_close(&words);
}

static int execute(struct invocation *invocation)
{
	uint64_t worst_count = option_number(invocation, "top", WORST_BY_DEFAULT);
	SCOPED char *inputs = inputs_as_words(invocation);

	if (invocation->operand_count < 2)
		return fail("explain needs a range's name and a trace: tracectl explain %s",
			    invocation->command->usage);
	if (worst_count > TAIL_WORST_MAX)
		return fail("--top: explain lists at most %d", TAIL_WORST_MAX);
	if (open_reader(invocation, 1) ||
	    explain_ask(&invocation->answer, invocation->reader, invocation->operands[0], worst_count,
			inputs) ||
	    give_answer(invocation))
		return -1;
	caveats_warn((struct gathered){.reader = invocation->reader});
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
	.execute = execute,
};

/* tracectl inspect */
#include "analysis/cli/command.h"
#include "analysis/questions/inspect/inspection.h"
#include "analysis/reader/internal.h"
#include "analysis/render/escape.h"

#include <stdlib.h>

/* Takes `text` over. Paths need not be UTF-8. */
static void put_line(char *text)
{
	char *valid = allocate(3 * strlen(text) + 1, 1);

	utf8_repair(valid, text, strlen(text));
	put_terminal(stdout, valid);
	putchar('\n');
	free(valid);
	free(text);
}

static int run(const struct invocation *invocation)
{
	struct inspection inspection;
	int status;

	if (invocation->operand_count != 1)
		fail("inspect needs one program: tracectl inspect ./app");
	inspection_make(&inspection, invocation->operands[0]);
	if (inspection.error) {
		char *verdict = inspection_verdict(&inspection);

		complain("%s", verdict);
		free(verdict);
		inspection_free(&inspection);
		return STATUS_UNUSABLE;
	}
	put_line(inspection_verdict(&inspection));
	for (size_t i = 0; i < inspection.uses.count; i++) {
		const struct use *use = &inspection.uses.list[i];

		put_line(text_format("  %-10s  in %s: %s", use->api, use->object, use->route));
	}
	for (size_t i = 0; i < inspection.objects.count; i++) {
		const struct object *object = &inspection.objects.list[i];

		if (!object->path)
			warn("%s needs %s, which was not found", inspection.objects.list[object->parent].name,
			     object->name);
	}
	status = inspection.obstacle ? STATUS_GATE_FAILED : STATUS_DONE;
	inspection_free(&inspection);
	return status;
}

const struct command command_inspect = {
	.name = "inspect",
	.usage = "PROGRAM",
	.summary = "which traced APIs a program uses, or why it cannot be traced; runs nothing",
	.examples = "  tracectl inspect ./app\n"
		    "  tracectl inspect plugins/libbackend.so\n",
	.options = (const struct option_spec[]){{0}},
	.run = run,
};

/* tracectl: picks the command. */
#include "analysis/cli/command.h"
#include "analysis/render/destination.h"
#include "format/args.h"

#include <locale.h>

static const struct command *const commands[] = {
#define X(name) &command_##name,
	COMMAND_TABLE(X)
#undef X
};

static void show_overview(FILE *out)
{
	fputs("Usage: tracectl COMMAND [OPTION]...\n\nRecords where a program's time goes, and answers questions about it.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  tracectl record -- ./app\n"
	      "  tracectl report libtrace-out\n"
	      "  tracectl export libtrace-out --format chrome -o trace.json\n"
	      "\n`tracectl COMMAND --help` lists a command's options; `tracectl --version` gives the release.\n",
	      out);
}

static int run(const char *name, int argc, char **argv)
{
	struct invocation invocation;
	int status;

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcasecmp(commands[i]->name, name) != 0)
			continue;
		invocation_parse(&invocation, commands[i], argc, argv);
		status = commands[i]->run(&invocation);
		invocation_free(&invocation);
		destination_close(stdout);
		return status;
	}
	fail("'%s' is not a command; see `tracectl --help`", name);
}

int main(int argc, char **argv)
{
	/* Names are UTF-8 whatever the user's locale, and tables need their widths. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		show_overview(stderr);
		return STATUS_UNUSABLE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("tracectl " LIBTRACE_VERSION);
		return STATUS_DONE;
	}
	if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 && strcmp(argv[1], "help") != 0)
		return run(argv[1], argc - 1, argv + 1);
	if (argc > 2)
		return run(argv[2], 2, (char *[]){argv[2], "--help", NULL});
	show_overview(stdout);
	return STATUS_DONE;
}

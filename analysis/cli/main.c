/* tracectl: picks the command. Only this file exits, though a command may pass a deadly signal on. */
#include "analysis/cli/command.h"
#include "analysis/render/destination.h"
#include "common/basics.h"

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

static int execute(const char *name, int argc, char **argv)
{
	struct invocation invocation;
	size_t i = 0;
	int status;

	while (i < COUNT_OF(commands) && strcasecmp(commands[i]->name, name) != 0)
		i++;
	if (i == COUNT_OF(commands))
		return fail("'%s' is not a command; see `tracectl --help`", name);
	status = invocation_parse(&invocation, commands[i], argc, argv);
	if (!status && invocation.wants_help)
		show_help(&invocation);
	else if (!status)
		status = commands[i]->execute(&invocation);
	invocation_free(&invocation);
	return status;
}

static _Noreturn void end_without_memory(void)
{
	complain("out of memory");
	exit(STATUS_UNUSABLE);
}

int main(int argc, char **argv)
{
	int status = STATUS_DONE;

	on_out_of_memory = end_without_memory;
	/* Names are UTF-8 whatever the user's locale, and tables need their widths. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		show_overview(stderr);
		return STATUS_UNUSABLE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		puts("tracectl " LIBTRACE_VERSION);
	else if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 && strcmp(argv[1], "help") != 0)
		status = execute(argv[1], argc - 1, argv + 1);
	else if (argc > 2)
		status = execute(argv[2], 2, (char *[]){argv[2], "--help", NULL});
	else
		show_overview(stdout);
	return status < 0 || destination_close(stdout) ? STATUS_UNUSABLE : status;
}

#include "analysis/cli/environment.h"

#include "abi/nvtx.h"
#include "analysis/cli/open_mpi.h"
#include "analysis/cli/standin.h"
#include "common/launchers.h"
#include "common/settings.h"

#include <ctype.h>
#include <libgen.h>
#include <string.h>

static void add_to_variable(const char *name, const char *item, bool in_front)
{
	const char *old = getenv(name);
	SCOPED char *joined = old && *old ? text_format("%s:%s", in_front ? item : old, in_front ? old : item)
					  : text_copy(item);

	setenv(name, joined, 1);
}

/* Beside tracectl in a build tree, else where it is installed. */
static char *find_library(void)
{
	static const char *const places[] = {".", LIBTRACE_LIBRARY_FROM_BIN};
	SCOPED char *program = realpath("/proc/self/exe", NULL);
	const char *directory = program ? dirname(program) : ".";
	char *found = NULL;

	for (size_t i = 0; i < COUNT_OF(places) && !found; i++) {
		SCOPED char *path = text_format("%s/%s/libtrace.so", directory, places[i]);

		found = realpath(path, NULL);
	}
	if (!found)
		complain("cannot find libtrace.so in %s or in %s/%s", directory, directory,
			 LIBTRACE_LIBRARY_FROM_BIN);
	return found;
}

/* The library's constructor would set it too, but too late for other constructors that call NVTX. */
static void offer_to_nvtx(const char *library)
{
	const char *tool = getenv(NVTX_VARIABLE);
	SCOPED char *resolved = tool ? realpath(tool, NULL) : NULL;

	if (!tool || !*tool || (resolved && !strcmp(resolved, library)))
		setenv(NVTX_VARIABLE, library, 1);
	else
		warn("NVTX is not captured: " NVTX_VARIABLE " names another tool, %s", tool);
}

static void set_preload(const char *library, const char *directory)
{
	offer_to_nvtx(library);
	/* The loader splits LD_PRELOAD at spaces, but not its search path. */
	add_to_variable("LD_PRELOAD", strchr(library, ' ') ? "libtrace.so" : library, true);
	if (strchr(library, ' '))
		add_to_variable("LD_LIBRARY_PATH", directory, false);
	/* AddressSanitizer's runtime otherwise refuses to start behind a preload. */
	add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", false);
}

/* Gives whether any word of the command is a program that may need it. */
static bool supply_standin(const struct invocation *invocation, const char *library_directory)
{
	SCOPED char *directory = standin_directory(library_directory);

	if (!directory)
		return false;
	add_to_variable("LD_LIBRARY_PATH", directory, false);
	if (invocation->operand_count && !option_text(invocation, "quiet") &&
	    standin_wanted_by(invocation->operands[0]))
		warn("no ROCTX library is installed: supplying the stand-in in %s", directory);
	for (size_t i = 0; i < invocation->operand_count; i++)
		if (standin_wanted_by(invocation->operands[i]))
			return true;
	return false;
}

/* Another host has a search path of its own, which ours replaces only if the command needs that. */
static void pass_to_other_hosts(const struct invocation *invocation, bool with_search_path)
{
	static const char *const settings[] = {
#define X(name, value, fallback, meaning) SETTING_PREFIX #name,
		SETTING_TABLE(X)
#undef X
	};
	const char *names[SETTING_COUNT + 6] = {"LD_PRELOAD", "ASAN_OPTIONS", NVTX_VARIABLE, RECORD_VARIABLE};
	size_t count = 4;

	if (with_search_path)
		names[count++] = "LD_LIBRARY_PATH";
	/* Each launch sets these two. */
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (i == SETTING_OUT || i == SETTING_RUN_ID || getenv(settings[i]))
			names[count++] = settings[i];
	open_mpi_forward(invocation, names);
}

static int export_setting(const struct given_option *option)
{
	SCOPED char *variable = text_format(SETTING_PREFIX "%s", option->name);
	char *name = variable + strlen(SETTING_PREFIX);
	struct setting_problem problem;
	struct settings scratch;

	for (char *c = name; *c; c++)
		*c = (char)(*c == '-' ? '_' : toupper(*c));
	settings_init(&scratch);
	if (settings_apply(&scratch, setting_named(span_of(name)), option->value, &problem))
		return fail("--%s: '%.*s' %s", option->name, (int)problem.value.size, problem.value.text,
			    problem.reason);
	setenv(variable, option->value, 1);
	return 0;
}

int environment_prepare(const struct invocation *invocation)
{
	SCOPED char *library = NULL;
	SCOPED char *directory = NULL;

	for (size_t i = 0; i < invocation->option_count; i++)
		if (invocation->options[i].group == TAKES_SETTINGS && export_setting(&invocation->options[i]))
			return -1;
	library = find_library();
	if (!library)
		return -1;
	if (strchr(library, ':'))
		return fail("the loader cannot preload %s: its path has a colon", library);
	directory = dirname(text_copy(library));
	set_preload(library, directory);
	pass_to_other_hosts(invocation, supply_standin(invocation, directory) || strchr(library, ' '));
	return 0;
}

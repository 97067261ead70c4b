#include "analysis/cli/command.h"

#include "analysis/render/progress.h"
#include "common/settings.h"

#include <ctype.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FIRST_LONG_OPTION = 256,
	HELP_COLUMN = 28
};

static void add_setting(struct invocation *invocation, const char *variable, const char *value,
			const char *fallback, const char *meaning)
{
	char *name = text_copy(variable);

	for (char *c = name; *c; c++)
		*c = (char)(*c == '_' ? '-' : tolower(*c));
	*APPEND(invocation->specs, invocation->spec_count) =
		(struct option_spec){name, strcmp(name, "out") ? 0 : 'o', value,
				     text_format(fallback[0] ? "%s (%s)" : "%s", meaning, fallback)};
}

static size_t own_option_count(const struct command *command)
{
	size_t count = 0;

	while (command->options && command->options[count].name)
		count++;
	return count;
}

static enum option_group group_of(const struct command *command, size_t index)
{
	size_t own = own_option_count(command);

	if (index < own)
		return 0;
	return command->groups & TAKES_SETTINGS && index < own + SETTING_COUNT ? TAKES_SETTINGS
									       : TAKES_FILTERS;
}

static void list_options(struct invocation *invocation)
{
	const struct command *command = invocation->command;

	for (size_t i = 0; i < own_option_count(command); i++)
		*APPEND(invocation->specs, invocation->spec_count) = command->options[i];
	if (command->groups & TAKES_SETTINGS) {
#define X(name, value, fallback, meaning) add_setting(invocation, #name, value, fallback, meaning);
		SETTING_TABLE(X)
#undef X
	}
	for (const struct libtrace_filter *filter = libtrace_filters();
	     command->groups & TAKES_FILTERS && filter->name; filter++)
		*APPEND(invocation->specs, invocation->spec_count) =
			(struct option_spec){filter->name, 0, filter->value, filter->meaning};
}

static _Noreturn void show_help(const struct invocation *invocation)
{
	const struct command *command = invocation->command;

	printf("Usage: tracectl %s %s\n\n%c%s.\n", command->name, command->usage,
	       toupper(command->summary[0]), command->summary + 1);
	for (size_t i = 0; i < invocation->spec_count; i++) {
		const struct option_spec *spec = &invocation->specs[i];
		enum option_group group = group_of(command, i);
		int width;

		if (!i || group != group_of(command, i - 1))
			puts(group == TAKES_SETTINGS
				     ? "\nSettings (each is also a variable: --on-full is LIBTRACE_ON_FULL):"
			     : group == TAKES_FILTERS ? "\nFilters:"
						      : "\nOptions:");
		width = spec->letter ? printf("  -%c, ", spec->letter) : printf("  ");
		width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
		if (width > HELP_COLUMN - 2)
			width = printf("\n") - 1;
		printf("%*s%s\n", HELP_COLUMN - width, "", spec->meaning);
	}
	printf("\nExamples:\n%s", command->examples);
	exit(STATUS_DONE);
}

static void take_option(struct invocation *invocation, int code)
{
	for (size_t i = 0; i < invocation->spec_count; i++) {
		const struct option_spec *spec = &invocation->specs[i];

		if (code == FIRST_LONG_OPTION + (int)i || code == spec->letter)
			*APPEND(invocation->options, invocation->option_count) = (struct given_option){
				spec->name, optarg ? optarg : "", spec, group_of(invocation->command, i)};
	}
}

void invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv)
{
	char letters[128];
	char *letter = stpcpy(letters, command->groups & TAKES_COMMAND ? "+:h" : ":h");
	struct option *options;
	int code;

	*invocation = (struct invocation){.command = command};
	list_options(invocation);
	options = allocate(invocation->spec_count + 2, sizeof(*options));
	options[0] = (struct option){"help", no_argument, NULL, 'h'};
	for (size_t i = 0; i < invocation->spec_count; i++) {
		const struct option_spec *spec = &invocation->specs[i];

		options[i + 1] = (struct option){spec->name, spec->value ? required_argument : no_argument,
						 NULL, FIRST_LONG_OPTION + (int)i};
		if (spec->letter)
			letter += snprintf(letter, 3, spec->value ? "%c:" : "%c", spec->letter);
	}
	while ((code = getopt_long(argc, argv, letters, options, NULL)) != -1) {
		if (code == 'h')
			show_help(invocation);
		if (code == ':')
			fail("%s needs a value", argv[optind - 1]);
		if (code == '?' && optopt >= FIRST_LONG_OPTION)
			fail("--%s takes no value", invocation->specs[optopt - FIRST_LONG_OPTION].name);
		if (code == '?' && optopt > 0)
			fail("-%c is not an option of %s; see `tracectl %s --help`", optopt, command->name,
			     command->name);
		if (code == '?')
			fail("%s is not an option of %s; see `tracectl %s --help`", argv[optind - 1],
			     command->name, command->name);
		take_option(invocation, code);
	}
	free(options);
	invocation->operands = argv + optind;
	invocation->operand_count = (size_t)(argc - optind);
}

void invocation_free(struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->spec_count; i++) {
		if (group_of(invocation->command, i) == TAKES_SETTINGS) {
			free((void *)invocation->specs[i].name);
			free((void *)invocation->specs[i].meaning);
		}
	}
	free(invocation->specs);
	free(invocation->options);
}

static const struct given_option *last_given(const struct invocation *invocation, const char *name)
{
	for (size_t i = invocation->option_count; i > 0; i--)
		if (!strcmp(invocation->options[i - 1].name, name))
			return &invocation->options[i - 1];
	return NULL;
}

const char *option_text(const struct invocation *invocation, const char *name)
{
	const struct given_option *option = last_given(invocation, name);

	return option ? option->value : NULL;
}

/* SIZE_MAX if it is none of "a|b|c". */
static size_t place_among(const char *choices, const char *value)
{
	struct span wanted = span_of(value);

	for (size_t index = 0; *choices; index++) {
		size_t size = strcspn(choices, "|");

		if (size == wanted.size && !strncasecmp(choices, wanted.text, size))
			return index;
		choices += size + (choices[size] == '|');
	}
	return SIZE_MAX;
}

size_t option_choice(const struct invocation *invocation, const char *name)
{
	const struct given_option *option = last_given(invocation, name);
	size_t index = option ? place_among(option->spec->value, option->value) : 0;

	if (option && index == SIZE_MAX)
		fail("--%s: '%s' is not one of %s", name, option->value, option->spec->value);
	return index;
}

/* Besides these, a format's name is its suffix. */
static const char *format_of_suffix(const char *suffix)
{
	static const char *const aliases[][2] = {
		{"pftrace", "perfetto"}, {"perfetto-trace", "perfetto"}, {"pb", "perfetto"}, {"db", "sqlite"},
		{"sqlite3", "sqlite"},   {"collapsed", "folded"},        {"xml", "junit"}};

	for (size_t i = 0; i < sizeof(aliases) / sizeof(aliases[0]); i++)
		if (!strcasecmp(suffix, aliases[i][0]))
			return aliases[i][1];
	return suffix;
}

size_t option_format(const struct invocation *invocation, const char *path)
{
	const struct option_spec *spec = invocation->command->options;
	const char *dot = path ? strrchr(path, '.') : NULL;
	size_t index;

	if (!dot || option_text(invocation, "format"))
		return option_choice(invocation, "format");
	while (strcmp(spec->name, "format") != 0)
		spec++;
	index = place_among(spec->value, format_of_suffix(dot + 1));
	return index == SIZE_MAX ? 0 : index;
}

uint64_t option_count(const struct invocation *invocation, const char *name, uint64_t fallback)
{
	const char *text = option_text(invocation, name);

	if (text && !parse_count(span_of(text), &fallback))
		fail("--%s: '%s' is not a whole number", name, text);
	return fallback;
}

uint64_t option_duration(const struct invocation *invocation, const char *name, uint64_t fallback_ns)
{
	const char *text = option_text(invocation, name);

	if (text && !parse_duration(span_of(text), &fallback_ns))
		fail("--%s: '%s' is not a time with a unit, such as 1.5s or 200ms", name, text);
	return fallback_ns;
}

static void show_warning(const char *message, void *unused)
{
	(void)unused;
	warn("%s", message);
}

struct libtrace_reader *reader_for(const struct invocation *invocation)
{
	struct libtrace_reader *reader = libtrace_reader_new();

	if (!reader)
		fail("out of memory");
	libtrace_on_warning(reader, show_warning, NULL);
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *option = &invocation->options[i];

		if (option->group == TAKES_FILTERS &&
		    libtrace_set_filter(reader, option->name, option->value))
			fail("--%s", libtrace_error(reader));
	}
	return reader;
}

struct libtrace_reader *open_operands(const struct invocation *invocation, size_t first_path)
{
	struct libtrace_reader *reader = reader_for(invocation);

	if (invocation->operand_count <= first_path)
		fail("%s needs a trace file or directory: tracectl %s %s", invocation->command->name,
		     invocation->command->name, invocation->command->usage);
	/* A closed pipe ends the work at once and quietly, even if our parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	progress_follow(reader);
	if (libtrace_open(reader, (const char *const *)invocation->operands + first_path,
			  invocation->operand_count - first_path))
		fail("%s", libtrace_error(reader));
	return reader;
}

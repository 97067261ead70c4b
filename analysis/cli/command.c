/* From a command line to an invocation, and to the help text. */
#include "analysis/cli/command.h"

#include "common/settings.h"

#include <ctype.h>
#include <getopt.h>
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

static bool has_own_option(const struct command *command, const char *name)
{
	for (size_t i = 0; i < own_option_count(command); i++)
		if (!strcmp(command->options[i].name, name))
			return true;
	return false;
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
		if (!has_own_option(command, filter->name))
			*APPEND(invocation->specs, invocation->spec_count) =
				(struct option_spec){filter->name, 0, filter->value, filter->meaning};
}

void show_help(const struct invocation *invocation)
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
}

static void take_option(struct invocation *invocation, int code)
{
	for (size_t i = 0; i < invocation->spec_count; i++) {
		const struct option_spec *spec = &invocation->specs[i];

		if (code == FIRST_LONG_OPTION + (int)i || code == spec->letter)
			*APPEND(invocation->options, invocation->option_count) = (struct given_option){
				spec->name, optarg ? optarg : "", spec, 0, group_of(invocation->command, i)};
	}
}

static int refuse_option(const struct invocation *invocation, int code, const char *word)
{
	const char *command = invocation->command->name;

	if (code == ':')
		return fail("%s needs a value", word);
	if (optopt >= FIRST_LONG_OPTION)
		return fail("--%s takes no value", invocation->specs[optopt - FIRST_LONG_OPTION].name);
	return fail("%s is not an option of %s; see `tracectl %s --help`",
		    optopt > 0 ? (char[]){'-', (char)optopt, 0} : word, command, command);
}

static int take_options(struct invocation *invocation, int argc, char **argv)
{
	SCOPED struct option *options = allocate(invocation->spec_count + 2, sizeof(*options));
	char letters[128];
	char *letter = stpcpy(letters, invocation->command->groups & TAKES_COMMAND ? "+:h" : ":h");
	int code;

	options[0] = (struct option){"help", no_argument, NULL, 'h'};
	for (size_t i = 0; i < invocation->spec_count; i++) {
		const struct option_spec *spec = &invocation->specs[i];

		options[i + 1] = (struct option){spec->name, spec->value ? required_argument : no_argument,
						 NULL, FIRST_LONG_OPTION + (int)i};
		if (spec->letter)
			letter += snprintf(letter, 3, spec->value ? "%c:" : "%c", spec->letter);
	}
	while ((code = getopt_long(argc, argv, letters, options, NULL)) != -1 && code != 'h') {
		if (code == ':' || code == '?')
			return refuse_option(invocation, code, argv[optind - 1]);
		take_option(invocation, code);
	}
	invocation->wants_help = code == 'h';
	invocation->operands = argv + optind;
	invocation->operand_count = (size_t)(argc - optind);
	return 0;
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

uint64_t option_number(const struct invocation *invocation, const char *name, uint64_t fallback)
{
	const struct given_option *option = last_given(invocation, name);

	return option ? option->number : fallback;
}

/* SIZE_MAX if it is none of "a|b|c". */
static size_t place_among(const char *choices, const char *value)
{
	struct span wanted = span_of(value);

	for (size_t index = 0; *choices; index++) {
		size_t size = strcspn(choices, "|");
		size_t fixed = strcspn(choices, ":|"); /* "arg:KEY" takes any key */
		bool fits = fixed < size ? wanted.size > ++fixed : wanted.size == size;

		if (fits && !strncasecmp(choices, wanted.text, fixed))
			return index;
		choices += size + (choices[size] == '|');
	}
	return SIZE_MAX;
}

static int read_number(struct given_option *option)
{
	const char *kind = option->spec->value ?: "";

	if (!strcmp(kind, "N") && !parse_count(span_of(option->value), &option->number))
		return fail("--%s: '%s' is not a whole number", option->name, option->value);
	if (!strcmp(kind, "TIME") && !parse_duration(span_of(option->value), &option->number))
		return fail("--%s: '%s' is not a time with a unit, such as 1.5s or 200ms", option->name,
			    option->value);
	if (strchr(kind, '|') && (option->number = place_among(kind, option->value)) == SIZE_MAX)
		return fail("--%s: '%s' is not one of %s", option->name, option->value, kind);
	return 0;
}

/* Besides these, a format's name is its suffix. */
static const char *format_of_suffix(const char *suffix)
{
	static const char *const aliases[][2] = {
		{"pftrace", "perfetto"}, {"perfetto-trace", "perfetto"}, {"pb", "perfetto"}, {"db", "sqlite"},
		{"sqlite3", "sqlite"},   {"collapsed", "folded"},        {"xml", "junit"}};

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (!strcasecmp(suffix, aliases[i][0]))
			return aliases[i][1];
	return suffix;
}

static void infer_format(struct invocation *invocation)
{
	const char *dot = strrchr(option_text(invocation, "output") ?: "", '.');
	struct given_option format = {.name = "format"};

	if (!dot || option_text(invocation, format.name))
		return;
	format.value = format_of_suffix(dot + 1);
	for (size_t i = 0; i < invocation->spec_count; i++)
		if (!strcmp(invocation->specs[i].name, format.name) &&
		    (format.number = place_among(invocation->specs[i].value, format.value)) != SIZE_MAX)
			*APPEND(invocation->options, invocation->option_count) = format;
}

int invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv)
{
	*invocation = (struct invocation){.command = command};
	list_options(invocation);
	if (take_options(invocation, argc, argv))
		return -1;
	for (size_t i = 0; i < invocation->option_count && !invocation->wants_help; i++) {
		struct given_option *option = &invocation->options[i];

		if (!option->group && option == last_given(invocation, option->name) && read_number(option))
			return -1;
	}
	infer_format(invocation);
	answer_begin(&invocation->answer, format_named(option_text(invocation, "format") ?: ""));
	return 0;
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
	answer_free(&invocation->answer);
	libtrace_reader_free(invocation->reader);
}

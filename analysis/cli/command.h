/* The commands of tracectl, and their command lines. A new command is a row here and a file beside this one.
 */
#pragma once

#include "analysis/util/message.h"
#include "libtrace/reader.h"

#define COMMAND_TABLE(X) \
	X(record)        \
	X(inspect)       \
	X(report)        \
	X(ranks)         \
	X(top)           \
	X(pause)         \
	X(resume)        \
	X(snapshot)      \
	X(compare)       \
	X(diff)          \
	X(explain)       \
	X(check)         \
	X(dump)          \
	X(export)

struct option_spec {
	const char *name;
	char letter;       /* or 0 */
	const char *value; /* a placeholder such as DIR, or the choices as a|b|c; NULL for a switch */
	const char *meaning;
};

enum option_group {
	TAKES_FILTERS = 1,  /* the reader's */
	TAKES_SETTINGS = 2, /* a flag for each LIBTRACE_ variable */
	TAKES_COMMAND = 4,  /* options end at the first operand */
};

struct given_option {
	const char *name;
	const char *value; /* empty for a switch */
	const struct option_spec *spec;
	enum option_group group; /* 0 for the command's own */
};

struct invocation {
	const struct command *command;
	struct option_spec *specs;
	size_t spec_count;
	struct given_option *options;
	size_t option_count;
	char **operands; /* ends with NULL */
	size_t operand_count;
};

struct command {
	const char *name;
	const char *usage;
	const char *summary;
	const char *examples;
	const struct option_spec *options; /* ends with a NULL name */
	unsigned groups;
	int (*run)(const struct invocation *invocation);
};

#define X(name) extern const struct command command_##name;
COMMAND_TABLE(X)
#undef X

/* These end the tool with a message if the command line is wrong, and after --help. */
void invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv);
void invocation_free(struct invocation *invocation);
/* The last value given, or NULL. */
const char *option_text(const struct invocation *invocation, const char *name);
/* The place of the value among the option's choices, in any letter case; 0 if it is not given. */
size_t option_choice(const struct invocation *invocation, const char *name);
/* The same for --format, which by default follows the suffix of the output's path. That may be NULL. */
size_t option_format(const struct invocation *invocation, const char *path);
uint64_t option_count(const struct invocation *invocation, const char *name, uint64_t fallback);
uint64_t option_duration(const struct invocation *invocation, const char *name, uint64_t fallback_ns);

/* A reader with the invocation's filters, that warns on stderr. It is not open yet. */
struct libtrace_reader *reader_for(const struct invocation *invocation);
/* The same, open on the operands from `first_path` on. */
struct libtrace_reader *open_operands(const struct invocation *invocation, size_t first_path);

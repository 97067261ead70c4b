/*
 * The commands of tracectl. A new one is a row here and a file beside this one.
 *
 * A command describes its options, and invocation_parse() checks them before it starts. Most then do three
 * things: open_reader(), ask their question, and give_answer().
 */
#pragma once

#include "analysis/render/answer.h"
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
	char letter; /* or 0 */
	/* NULL for a switch, else a placeholder such as DIR. N, TIME and choices (a|b) become numbers. */
	const char *value;
	const char *meaning;
};

/* For the gates. */
/* clang-format off */
#define ACCEPT_OPTION \
	{"accept", 0, "KINDS", "only warn of these gaps: died_in_range, overwritten, missing_circle, missing_ranks, unreadable, missing_nodes"}
/* clang-format on */

enum option_group {
	TAKES_FILTERS = 1,  /* the reader's */
	TAKES_SETTINGS = 2, /* a flag for each LIBTRACE_ variable */
	TAKES_COMMAND = 4,  /* options end at the first operand */
};

struct given_option {
	const char *name;
	const char *value; /* empty for a switch */
	const struct option_spec *spec;
	uint64_t number;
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
	bool wants_help;

	/* What a command works with, which is freed for it. */
	struct answer answer; /* begun, in the format that was asked for */
	struct libtrace_reader *reader;
	FILE *out;
};

struct command {
	const char *name;
	const char *usage;
	const char *summary;
	const char *examples;
	const struct option_spec *options; /* ends with a NULL name */
	unsigned groups;
	int (*execute)(struct invocation *invocation); /* gives the exit status, or -1 */
};

#define X(name) extern const struct command command_##name;
COMMAND_TABLE(X)
#undef X

/* Free the invocation whatever the result. */
int invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv);
void invocation_free(struct invocation *invocation);
void show_help(const struct invocation *invocation);
/* The last value given, or NULL. */
const char *option_text(const struct invocation *invocation, const char *name);
/* A count, nanoseconds, or a place among the choices. --format also follows the suffix of --output. */
uint64_t option_number(const struct invocation *invocation, const char *name, uint64_t fallback);

/* An unopened reader that warns on stderr, with the given filters but `left_out`. NULL on a failure. */
struct libtrace_reader *reader_for(const struct invocation *invocation, const char *left_out);
/* Opens `reader` on the operands from `first_path` on. */
int open_reader(struct invocation *invocation, size_t first_path);
/* Opens `out`. A command that works long may call it early, to fail early. */
int open_output(struct invocation *invocation);
/* Writes `answer` to the output, closes that, and gives the exit status. */
int give_answer(struct invocation *invocation);

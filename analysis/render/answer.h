/*
 * What a question returns, and what each format's renderer takes.
 *
 * An answer has a side for people and a side for programs, and both are made of the same tables. People get a
 * page: sentences and tables, one below the other. Programs get `fields`: one row, whose cells are figures
 * and tables. Its keys are released: they may be added to, but never renamed or removed.
 */
#pragma once

#include "analysis/render/table.h"

enum exit_status {
	STATUS_DONE,
	STATUS_GATE_FAILED,
	STATUS_UNUSABLE,
	STATUS_INCONCLUSIVE
};

/* clang-format off */
/*	  constant   name         renderer */
#define FORMAT_TABLE(X) \
	X(TEXT,      "text",      render_text) \
	X(MARKDOWN,  "md",        render_markdown) \
	X(HTML,      "html",      render_html) \
	X(JSON,      "json",      render_json) \
	X(BENCHMARK, "benchmark", render_json) \
	X(CSV,       "csv",       render_csv) \
	X(JUNIT,     "junit",     render_junit)

enum format {
#define X(constant, name, renderer) FORMAT_##constant,
	FORMAT_TABLE(X)
#undef X
	FORMAT_COUNT
};
/* clang-format on */

enum block_kind {
	BLOCK_SENTENCE, /* a paragraph of one line */
	BLOCK_CAVEAT,   /* a sentence to read before trusting the figures, which HTML puts at the top */
	BLOCK_LINE,     /* it follows what came before, with no empty line between */
	BLOCK_COMMAND,  /* for a shell */
	BLOCK_HEADING,
	BLOCK_TABLE, /* its text is its heading, or NULL */
	/* Only HTML has a head. */
	BLOCK_TITLE,
	BLOCK_FACT,
	/* For stderr, in any format. */
	BLOCK_PROBLEM, /* before the answer, unless that says it on a terminal */
	BLOCK_WARNING, /* after it */
};

enum case_outcome {
	CASE_PASSED,
	CASE_FAILED,
	CASE_ERROR,
	CASE_SKIPPED,
	CASE_OUTCOMES
};

struct answer {
	enum format format; /* a question may spare the work for the others */
	enum exit_status status;
	size_t screen_columns; /* text: where lines will be cut, or 0 */

	struct block {
		enum block_kind kind;
		char *text;
		const struct table *table;
	} * blocks;
	size_t block_count;
	const struct table *charts; /* HTML: one row, from which the page's script draws */

	struct table *fields;
	struct value json;       /* `fields`, unless another tool's format says otherwise */
	int json_indent;         /* spaces for each level; released answers differ */
	const struct table *csv; /* CSV holds one table */

	/* JUnit: a gate's verdicts, as the tests of one suite. */
	const char *suite;
	struct test_case {
		enum case_outcome outcome;
		char *name;
		char *message;
	} * cases;
	size_t case_count;

	struct table **tables; /* all of them, to be freed */
	size_t table_count;
};

/* In any letter case; text if it is none of them. */
enum format format_named(const char *name);

void answer_begin(struct answer *answer, enum format format);
void answer_free(struct answer *answer);

/* A table that the answer owns. It appears only where the calls below put it. */
struct table *table_new(struct answer *answer, unsigned shape);
/* One that has a single row, begun. As a value_fields(), TABLE_OF_ARRAYS makes it a list. */
struct table *fields_new(struct answer *answer, unsigned shape);

/* The page. Renderers escape the text. */
void answer_add(struct answer *answer, enum block_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define answer_say(answer, ...) answer_add(answer, BLOCK_SENTENCE, __VA_ARGS__)
/* Does nothing if the table has no row for people. */
void answer_show(struct answer *answer, const char *heading, const struct table *table);

/* The fields. */
void answer_field(struct answer *answer, const char *key, struct value value);
void answer_list(struct answer *answer, const char *key, const struct table *table);
/* The question's answer in a word, and the exit status that goes with it. */
void answer_verdict(struct answer *answer, const char *word, enum exit_status status);

/* Both texts may hold any bytes. */
void answer_case(struct answer *answer, enum case_outcome outcome, const char *name, const char *message);

/* Writes the answer in its format, and its problems and warnings on stderr. */
void answer_write(const struct answer *answer, FILE *out);
void render_text(const struct answer *answer, FILE *out);
void render_markdown(const struct answer *answer, FILE *out);
void render_html(const struct answer *answer, FILE *out);
void render_json(const struct answer *answer, FILE *out);
void render_csv(const struct answer *answer, FILE *out);
void render_junit(const struct answer *answer, FILE *out);

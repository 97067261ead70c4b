#include "analysis/render/answer.h"

#include "analysis/util/message.h"
#include "common/parse.h"

#include <unistd.h>

static const struct {
	const char *name;
	void (*render)(const struct answer *answer, FILE *out);
} formats[] = {
#define X(constant, name, renderer) {name, renderer},
	FORMAT_TABLE(X)
#undef X
};

enum format format_named(const char *name)
{
	enum format format = FORMAT_COUNT - 1;

	while (format != FORMAT_TEXT && !span_is(span_of(name), formats[format].name))
		format--;
	return format;
}

void answer_begin(struct answer *answer, enum format format)
{
	*answer = (struct answer){.format = format, .json_indent = 1};
	answer->fields = fields_new(answer, TABLE_PLAIN);
	answer->json = value_fields(answer->fields);
	answer_field(answer, "version", value_integer(1));
}

void answer_free(struct answer *answer)
{
	for (size_t i = 0; i < answer->block_count; i++)
		free(answer->blocks[i].text);
	for (size_t i = 0; i < answer->case_count; i++) {
		free(answer->cases[i].name);
		free(answer->cases[i].message);
	}
	for (size_t i = 0; i < answer->table_count; i++)
		table_free(answer->tables[i]);
	free(answer->blocks);
	free(answer->cases);
	free(answer->tables);
}

struct table *table_new(struct answer *answer, unsigned shape)
{
	struct table *table = allocate(1, sizeof(*table));

	table->shape = shape;
	return *APPEND(answer->tables, answer->table_count) = table;
}

struct table *fields_new(struct answer *answer, unsigned shape)
{
	struct table *table = table_new(answer, shape);

	row_begin(table, FOR_PROGRAMS);
	return table;
}

void answer_add(struct answer *answer, enum block_kind kind, const char *format, ...)
{
	SCOPED char *text = NULL;
	va_list args;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	*APPEND(answer->blocks, answer->block_count) = (struct block){kind, text_repaired(text), NULL};
}

void answer_show(struct answer *answer, const char *heading, const struct table *table)
{
	size_t row = 0;

	while (row < table->row_count && !(table->rows[row].audience & FOR_PEOPLE))
		row++;
	if (row < table->row_count)
		*APPEND(answer->blocks, answer->block_count) =
			(struct block){BLOCK_TABLE, heading ? text_repaired(heading) : NULL, table};
}

void answer_field(struct answer *answer, const char *key, struct value value)
{
	row_add(answer->fields, NULL, key, value);
}

void answer_list(struct answer *answer, const char *key, const struct table *table)
{
	row_end_line(answer->fields);
	answer_field(answer, key, value_table(table));
}

void answer_verdict(struct answer *answer, const char *word, enum exit_status status)
{
	answer_field(answer, "verdict", value_text(word));
	answer->status = status;
}

void answer_case(struct answer *answer, enum case_outcome outcome, const char *name, const char *message)
{
	*APPEND(answer->cases, answer->case_count) =
		(struct test_case){outcome, text_repaired(name), text_repaired(message)};
}

void answer_write(const struct answer *answer, FILE *out)
{
	for (size_t i = 0; i < answer->block_count; i++)
		if (answer->blocks[i].kind == BLOCK_PROBLEM && !isatty(fileno(out)))
			complain("%s", answer->blocks[i].text);
	formats[answer->format].render(answer, out);
	for (size_t i = 0; i < answer->block_count; i++)
		if (answer->blocks[i].kind == BLOCK_WARNING)
			warn("%s", answer->blocks[i].text);
}

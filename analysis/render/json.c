#include "analysis/render/json.h"

#include "analysis/render/answer.h"
#include "analysis/util/visible.h"

#include <math.h>

static void put_escaped(const struct json *json, unsigned code)
{
	char spelling[8];

	if (json->in_script && is_control(code)) {
		spell_control(spelling, code);
		fprintf(json->out, "\\%s", spelling);
	} else {
		fprintf(json->out, json->in_script || is_control(code) ? "\\u%04x" : "\\%c", code);
	}
}

static void put_string(const struct json *json, const char *text)
{
	FILE *out = json->out;

	putc_unlocked('"', out);
	for (size_t size; *text; text += size) {
		unsigned code;

		size = 1;
		/* Letters, above all, which an export writes by the billion. */
		if (*text > '\\' && *text < 0x7f) {
			putc_unlocked(*text, out);
			continue;
		}
		size = next_character(text, &code);
		if (is_control(code) || code == '"' || code == '\\' || (code == '<' && json->in_script))
			put_escaped(json, code);
		else
			for (size_t i = 0; i < size; i++)
				putc_unlocked(text[i], out);
	}
	putc_unlocked('"', out);
}

static void begin_item(struct json *json, const char *key)
{
	if (json->after_item)
		putc_unlocked(',', json->out);
	if (json->line_break)
		putc_unlocked('\n', json->out);
	for (; json->line_break > 1; json->line_break--)
		putc_unlocked(' ', json->out);
	json->line_break = 0;
	json->after_item = true;
	if (key) {
		put_string(json, key);
		putc_unlocked(':', json->out);
	}
}

void json_new_line(struct json *json, int indent)
{
	json->line_break = 1 + indent;
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_item(json, key);
	putc_unlocked(bracket, json->out);
	json->after_item = false;
}

void json_close(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->after_item = true;
}

void json_text(struct json *json, const char *key, const char *text)
{
	begin_item(json, key);
	put_string(json, text);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
	begin_item(json, key);
	put_integer(json->out, value);
}

void json_literal(struct json *json, const char *key, const char *literal)
{
	begin_item(json, key);
	fputs_unlocked(literal, json->out);
}

void json_real(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		json_literal(json, key, exact_number(value).text);
	else
		json_text(json, key, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

void json_flag(struct json *json, const char *key, bool flag)
{
	json_literal(json, key, flag ? "true" : "false");
}

static size_t put_rows(struct json *json, const char *key, const struct table *table, size_t row,
		       uint32_t depth);

/* Both return the next row that is not theirs. */
static size_t put_row(struct json *json, const char *key, const struct table *table, size_t row)
{
	bool as_array = table->shape & TABLE_OF_ARRAYS;
	size_t next = row + 1;

	json_open(json, key, as_array ? '[' : '{');
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];

		if (column->on_new_line)
			json_new_line(json, json->indent);
		if (as_array || (column->key && !(column->optional && table_cell(table, row, i)->unknown)))
			json_value(json, as_array ? NULL : column->key, table_cell(table, row, i));
	}
	if (table->shape & TABLE_TREE)
		next = put_rows(json, "children", table, next, table->rows[row].depth + 1);
	json_close(json, as_array ? ']' : '}');
	return next;
}

static size_t put_rows(struct json *json, const char *key, const struct table *table, size_t row,
		       uint32_t depth)
{
	json_open(json, key, '[');
	while (row < table->row_count && table->rows[row].depth >= depth) {
		if (!(table->rows[row].audience & FOR_PROGRAMS)) {
			row++;
			continue;
		}
		if (!(table->shape & TABLE_ON_ONE_LINE) && (json->after_item || !json->in_script))
			json_new_line(json, json->indent * (key ? 2 : 1));
		row = put_row(json, NULL, table, row);
	}
	json_close(json, ']');
	return row;
}

void json_value(struct json *json, const char *key, const struct value *value)
{
	if (value->unknown)
		json_literal(json, key, "null");
	else if (value->type == VALUE_TEXT)
		json_text(json, key, value->text);
	else if (value->type == VALUE_REAL)
		json_real(json, key, value->real);
	else if (value->type == VALUE_TABLE)
		put_rows(json, key, value->table, 0, 0);
	else if (value->type == VALUE_FIELDS)
		put_row(json, key, value->table, 0);
	else
		json_literal(json, key, value_literal(value).text);
}

void render_json(const struct answer *answer, FILE *out)
{
	json_value(&(struct json){.out = out, .indent = answer->json_indent}, NULL, &answer->json);
	fputc('\n', out);
}

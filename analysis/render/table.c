#include "analysis/render/table.h"

#include "analysis/util/domain.h"

#include <inttypes.h>
#include <math.h>

struct value value_text(const char *text)
{
	return (struct value){VALUE_TEXT, .unknown = !text, .text = text ?: ""};
}

struct value known_if(bool known, struct value value)
{
	value.unknown |= !known;
	return value;
}

struct value shown_as(const char *text, struct value value)
{
	value.shown = text;
	return value;
}

static bool holds_text(const struct value *value)
{
	return value->type == VALUE_TEXT || value->type == VALUE_NUMERAL;
}

struct table_row *row_begin(struct table *table, enum audience audience)
{
	struct table_row *row = APPEND(table->rows, table->row_count);

	row->audience = audience;
	return row;
}

static void add_cell(struct table *table, struct table_column column, struct value value)
{
	column.on_new_line = table->line_ended;
	table->line_ended = false;
	if (table->row_count == 1)
		*APPEND(table->columns, table->column_count) = column;
	if (holds_text(&value))
		value.text = text_repaired(value.text);
	if (value.shown)
		value.shown = text_repaired(value.shown);
	*APPEND(table->cells, table->cell_count) = value;
}

void row_add(struct table *table, const char *title, const char *key, struct value value)
{
	add_cell(table, (struct table_column){.title = title, .key = key}, value);
}

void row_add_optional(struct table *table, const char *key, struct value value)
{
	add_cell(table, (struct table_column){.key = key, .optional = true}, value);
}

void row_add_trailing(struct table *table, const char *key, struct value value)
{
	add_cell(table, (struct table_column){.key = key, .optional = true, .last_in_csv = true}, value);
}

void row_add_name(struct table *table, const char *category, const char *name)
{
	row_add(table, "name", NULL, value_text(name));
	row_add(table, "category", "cat", value_text(category));
	row_add(table, NULL, "name", value_text(name));
}

void row_add_name_in(struct table *table, const char *category, const char *domain, const char *name)
{
	SCOPED char *title = name_title(domain, name);

	row_add(table, "name", NULL, value_text(title));
	row_add(table, "category", "cat", value_text(category));
	row_add(table, NULL, "name", value_text(name));
	row_add_trailing(table, "domain", known_if(domain && *domain, value_text(domain)));
}

void row_end_line(struct table *table)
{
	table->line_ended = true;
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->cell_count; i++) {
		if (holds_text(&table->cells[i]))
			free((void *)table->cells[i].text);
		free((void *)table->cells[i].shown);
	}
	free(table->cells);
	free(table->rows);
	free(table->columns);
	free(table);
}

struct short_text value_literal(const struct value *value)
{
	switch (value->type) {
	case VALUE_INTEGER:
		return short_format("%" PRId64, value->integer);
	case VALUE_MEAN:
		return short_format("%lld", llround(value->real));
	case VALUE_REAL:
		return exact_number(value->real);
	case VALUE_NUMERAL:
		return short_format("%s", value->text);
	case VALUE_FLAG:
		return short_format("%s", value->count ? "true" : "false");
	default:
		return short_format("%" PRIu64, value->count);
	}
}

const char *value_shown(const struct value *value, struct short_text *buffer)
{
	if (value->shown || value->unknown)
		return value->shown ?: "-";
	if (holds_text(value))
		return value->text;
	*buffer = value->type == VALUE_COUNT      ? human_count(value->count)
		  : value->type == VALUE_DURATION ? human_time((double)value->count)
		  : value->type == VALUE_MEAN     ? human_time(fmax(0, value->real))
						  : value_literal(value);
	return buffer->text;
}

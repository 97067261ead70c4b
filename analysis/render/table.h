/*
 * Typed tables: what every answer is made of.
 *
 * A table is filled row by row, and one call adds a cell. That call names the column too, with a title for
 * people and a key for programs, so a new column is one line and every format follows:
 *
 *	row_begin(table, FOR_ALL);
 *	row_add(table, "total", "total_ns", value_duration(total_ns));
 *
 * The first row defines the columns, and each later row makes the same calls. The type of a value decides how
 * it is written: this one as "1.50 ms" on a page, and as 1500000 in JSON and CSV.
 */
#pragma once

#include "analysis/util/memory.h"
#include "analysis/util/units.h"

enum value_type {
	VALUE_TEXT,
	VALUE_INTEGER, /* such as an id: its digits are not grouped */
	VALUE_COUNT,
	VALUE_DURATION, /* whole nanoseconds */
	VALUE_MEAN,     /* nanoseconds with a fraction, which programs get rounded */
	VALUE_REAL,
	VALUE_NUMERAL, /* a number that is written out already; value_numeral() lasts one statement */
	VALUE_FLAG,
	VALUE_TABLE,
	VALUE_FIELDS, /* a table's first row */
};

struct value {
	enum value_type type;
	bool unknown;      /* a dash on a page, null in JSON, empty in CSV */
	const char *shown; /* what people see instead, or NULL */
	union {
		const char *text;
		int64_t integer;
		uint64_t count;
		double real;
		const struct table *table;
	};
};

/* clang-format off */
#define value_integer(number) ((struct value){VALUE_INTEGER, .integer = (int64_t)(number)})
#define value_count(number)   ((struct value){VALUE_COUNT, .count = (number)})
#define value_duration(ns)    ((struct value){VALUE_DURATION, .count = (uint64_t)(ns)})
#define value_mean(ns)        ((struct value){VALUE_MEAN, .real = (ns)})
#define value_real(number)    ((struct value){VALUE_REAL, .real = (number)})
#define value_numeral(...)    ((struct value){VALUE_NUMERAL, .text = short_format(__VA_ARGS__).text})
#define value_flag(flag)      ((struct value){VALUE_FLAG, .count = (flag)})
#define value_table(rows)     ((struct value){VALUE_TABLE, .table = (rows)})
#define value_fields(row)     ((struct value){VALUE_FIELDS, .table = (row)})
/* clang-format on */
/* NULL is unknown. */
struct value value_text(const char *text);
struct value known_if(bool known, struct value value);
struct value shown_as(const char *text, struct value value);

enum audience {
	FOR_NOBODY, /* the row only defines the columns, which CSV names even if no other follows */
	FOR_PEOPLE,
	FOR_PROGRAMS,
	FOR_ALL
};

enum table_shape {
	TABLE_PLAIN,
	TABLE_ON_ONE_LINE = 1, /* in JSON */
	TABLE_OF_ARRAYS = 2,   /* in JSON, a row has no keys */
	TABLE_TREE = 4,        /* a row's children follow it, each with a depth one greater */
};

struct table {
	unsigned shape;
	struct table_column {
		const char *title; /* NULL keeps it off pages */
		const char *key;   /* NULL keeps it out of JSON and CSV */
		bool optional;
		bool last_in_csv;
		bool on_new_line; /* in JSON */
	} * columns;
	size_t column_count;
	struct table_row {
		enum audience audience;
		uint32_t depth;
	} * rows;
	size_t row_count;
	struct value *cells;
	size_t cell_count;
	bool line_ended;
};

struct table_row *row_begin(struct table *table, enum audience audience);
/* It copies the value's texts, as valid UTF-8, but not the title or the key. */
void row_add(struct table *table, const char *title, const char *key, struct value value);
/* A column of JSON alone, which is left out of the rows where it is unknown. */
void row_add_optional(struct table *table, const char *key, struct value value);
/* The same, but CSV has it too, after the columns that scripts may be reading by position. */
void row_add_trailing(struct table *table, const char *key, struct value value);
/* What a row of statistics is about: people read the name first, and programs get the category first. */
void row_add_name(struct table *table, const char *category, const char *name);
/* The same where names may have an NVTX domain: people read DOMAIN:NAME, and programs get a field for it. */
void row_add_name_in(struct table *table, const char *category, const char *domain, const char *name);
/* In JSON, the next column starts a line. */
void row_end_line(struct table *table);
void table_free(struct table *table);

static inline const struct value *table_cell(const struct table *table, size_t row, size_t column)
{
	return &table->cells[row * table->column_count + column];
}

/* A number or a flag as programs read it. */
struct short_text value_literal(const struct value *value);
/* Any value but a table as people read it. The text may be in `buffer`. */
const char *value_shown(const struct value *value, struct short_text *buffer);

/* Headings, sentences and aligned tables, for a terminal, as Markdown or as HTML. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct page {
	FILE *out;
	bool markdown;
	bool html;
	bool started;
};

void page_heading(struct page *page, const char *text);
/* A paragraph of one line. The result of the format is escaped. */
void page_sentence(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

enum {
	TABLE_COLUMNS_MAX = 16
};

struct table {
	size_t columns;
	bool left_aligned[TABLE_COLUMNS_MAX];
	char **cells;
	size_t cell_count;
};

/* `titles` is like "<name,count,total": a column of text starts with '<'. */
void table_begin(struct table *table, const char *titles);
/* The next cell, row by row. */
void table_add(struct table *table, const char *text);
/* A negative one is shown as a dash. */
void table_add_number(struct table *table, int64_t number);
/* Prints the table under `heading`, if it has rows, and frees it. `heading` may be NULL. */
void table_print(struct table *table, struct page *page, const char *heading);

#include "analysis/render/page.h"

#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "format/args.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

/* On a terminal, a longer cell loses its middle. */
enum {
	CELL_MAX_BYTES = 100,
	CELL_KEPT_BYTES = 47
};

static void start_block(struct page *page)
{
	if (page->started)
		fputc('\n', page->out);
	page->started = true;
}

static void put_text(const struct page *page, const char *text)
{
	if (page->markdown)
		put_markdown(page->out, text);
	else
		put_terminal(page->out, text);
}

static void put_element(FILE *out, const char *tag, const char *attributes, const char *text)
{
	fprintf(out, "<%s%s>", tag, attributes);
	put_html(out, text);
	fprintf(out, "</%s>", tag);
}

void page_heading(struct page *page, const char *text)
{
	if (page->html) {
		put_element(page->out, "h2", "", text);
		return;
	}
	start_block(page);
	fputs(page->markdown ? "### " : "", page->out);
	put_text(page, text);
	fputc('\n', page->out);
	page->started = page->markdown;
}

void page_sentence(struct page *page, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		fail("out of memory");
	va_end(args);
	start_block(page);
	if (page->html)
		put_element(page->out, "p", "", text);
	else
		put_text(page, text);
	fputc('\n', page->out);
	free(text);
}

void table_begin(struct table *table, const char *titles)
{
	*table = (struct table){0};
	while (*titles && table->columns < TABLE_COLUMNS_MAX) {
		bool left = *titles == '<';
		size_t size = strcspn(titles, ",");

		table->left_aligned[table->columns++] = left;
		*APPEND(table->cells, table->cell_count) =
			text_format("%.*s", (int)size - left, titles + left);
		titles += size + (titles[size] == ',');
	}
}

void table_add(struct table *table, const char *text)
{
	*APPEND(table->cells, table->cell_count) = text_copy(text);
}

void table_add_number(struct table *table, int64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, number);
	table_add(table, number < 0 ? "-" : text);
}

static void shorten(char *cell)
{
	size_t size = strlen(cell);
	const char *tail;

	if (size <= CELL_MAX_BYTES)
		return;
	for (tail = cell + size - CELL_KEPT_BYTES; (*tail & 0xc0) == 0x80;)
		tail++;
	memmove(stpcpy(cell + text_fit(cell, CELL_KEPT_BYTES), "..."), tail, strlen(tail) + 1);
}

static void print_aligned(const struct table *table, FILE *out)
{
	size_t widths[TABLE_COLUMNS_MAX] = {0};
	size_t owed = 0;

	for (size_t i = 0; i < table->cell_count; i++) {
		size_t width;

		shorten(table->cells[i]);
		width = put_terminal(NULL, table->cells[i]);
		if (width > widths[i % table->columns])
			widths[i % table->columns] = width;
	}
	for (size_t i = 0; i < table->cell_count; i++) {
		size_t column = i % table->columns;
		size_t padding = widths[column] - put_terminal(NULL, table->cells[i]);

		/* Spaces are written only before text, so that no line ends in them. */
		owed += table->left_aligned[column] ? 0 : padding;
		if (table->cells[i][0]) {
			fprintf(out, "%*s", (int)owed, "");
			put_terminal(out, table->cells[i]);
			owed = 0;
		}
		owed += 2 + (table->left_aligned[column] ? padding : 0);
		if (column == table->columns - 1) {
			fputc('\n', out);
			owed = 0;
		}
	}
}

static void print_markdown(const struct table *table, FILE *out)
{
	for (size_t i = 0; i < table->cell_count; i++) {
		fputs("| ", out);
		put_markdown(out, table->cells[i]);
		fputs((i + 1) % table->columns ? " " : " |\n", out);
		if (i + 1 != table->columns)
			continue;
		for (size_t column = 0; column < table->columns; column++)
			fputs(table->left_aligned[column] ? "|:---" : "|---:", out);
		fputs("|\n", out);
	}
}

static void print_html(const struct table *table, struct page *page, const char *heading)
{
	fputs("<section>", page->out);
	if (heading)
		page_heading(page, heading);
	fputs("<div class=\"scroll\"><table><thead>", page->out);
	for (size_t i = 0; i < table->cell_count; i++) {
		size_t column = i % table->columns;

		fputs(column ? "" : i == table->columns ? "<tbody>\n<tr>" : "\n<tr>", page->out);
		put_element(page->out, i < table->columns ? "th" : "td",
			    table->left_aligned[column] ? " class=\"text\"" : "", table->cells[i]);
	}
	fputs("</table></div></section>\n", page->out);
}

void table_print(struct table *table, struct page *page, const char *heading)
{
	bool has_rows = table->columns && table->cell_count > table->columns;

	if (has_rows && page->html) {
		print_html(table, page, heading);
	} else if (has_rows) {
		if (heading)
			page_heading(page, heading);
		start_block(page);
		if (page->markdown)
			print_markdown(table, page->out);
		else
			print_aligned(table, page->out);
	}
	for (size_t i = 0; i < table->cell_count; i++)
		free(table->cells[i]);
	free(table->cells);
}

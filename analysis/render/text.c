/* An answer for a terminal. */
#include "analysis/render/grid.h"
#include "analysis/util/visible.h"
#include "common/basics.h"

/* A longer cell loses its middle. */
enum {
	CELL_MAX_BYTES = 100,
	CELL_KEPT_BYTES = 47
};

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

static void write_table(const struct table *table, FILE *out)
{
	struct grid grid = grid_of(table, "  ");
	SCOPED size_t *widths = allocate(grid.width, sizeof(size_t));
	size_t owed = 0;

	for (size_t i = 0; i < grid.cell_count; i++) {
		size_t width;

		shorten(grid.cells[i]);
		width = put_terminal(NULL, grid.cells[i]);
		if (width > widths[i % grid.width])
			widths[i % grid.width] = width;
	}
	for (size_t i = 0; i < grid.cell_count; i++) {
		size_t column = i % grid.width;
		size_t padding = widths[column] - put_terminal(NULL, grid.cells[i]);

		/* Spaces are written only before text, so that no line ends in them. */
		owed += grid.is_text[column] ? 0 : padding;
		if (grid.cells[i][0]) {
			fprintf(out, "%*s", (int)owed, "");
			put_terminal(out, grid.cells[i]);
			owed = 0;
		}
		owed += 2 + (grid.is_text[column] ? padding : 0);
		if (column == grid.width - 1) {
			fputc('\n', out);
			owed = 0;
		}
	}
	grid_free(&grid);
}

void render_text(const struct answer *answer, FILE *out)
{
	bool started = false;

	for (const struct block *block = answer->blocks; block < answer->blocks + answer->block_count;
	     block++) {
		if (block->kind >= BLOCK_TITLE)
			continue;
		if (block->kind == BLOCK_COMMAND)
			fputs("    ", out);
		else if (started && block->kind != BLOCK_LINE)
			fputc('\n', out);
		if (block->text) {
			put_terminal(out, block->text);
			fputc('\n', out);
		}
		if (block->table)
			write_table(block->table, out);
		started = true;
	}
}

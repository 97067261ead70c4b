/* An answer for a terminal. */
#include "analysis/render/abbreviations.h"
#include "analysis/render/grid.h"
#include "analysis/util/visible.h"

#include <sys/param.h>

enum {
	CELL_MAX_BYTES = 100,
	CELL_LEAST_BYTES = 16
};

/* What a screen leaves for the last column. */
static size_t room_on_screen(const struct table *table, size_t screen_columns)
{
	struct grid grid = grid_of(table, "", NULL);
	size_t used = 0;

	for (size_t column = 0; column + 1 < grid.width; column++) {
		size_t width = 0;

		for (size_t i = column; i < grid.cell_count; i += grid.width)
			width = MAX(width, put_terminal(NULL, grid.cells[i]));
		used += width + 2;
	}
	grid_free(&grid);
	return MAX(screen_columns, used + CELL_LEAST_BYTES) - used;
}

/* One set for all tables, so that a name reads the same in each. */
static struct abbreviations abbreviations_for(const struct answer *answer)
{
	struct abbreviations abbreviations = ABBREVIATIONS_EMPTY;
	size_t most_bytes = CELL_MAX_BYTES;

	for (size_t i = 0; i < answer->block_count; i++) {
		const struct table *table = answer->blocks[i].table;

		if (!table)
			continue;
		abbreviations_add(&abbreviations, table);
		if (answer->screen_columns)
			most_bytes = MIN(most_bytes, room_on_screen(table, answer->screen_columns));
	}
	abbreviations_settle(&abbreviations, most_bytes);
	return abbreviations;
}

static void write_table(const struct table *table, const struct abbreviations *abbreviations, FILE *out)
{
	struct grid grid = grid_of(table, "  ", abbreviations);
	SCOPED size_t *widths = allocate(grid.width, sizeof(size_t));
	size_t owed = 0;

	for (size_t i = 0; i < grid.cell_count; i++) {
		size_t width = put_terminal(NULL, grid.cells[i]);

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
	struct abbreviations abbreviations = abbreviations_for(answer);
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
			write_table(block->table, &abbreviations, out);
		started = true;
	}
	abbreviations_free(&abbreviations);
}

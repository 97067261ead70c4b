#include "analysis/render/grid.h"

/* Deeper rows give their depth as a number, which leaves room for the name. */
enum {
	INDENTS_MAX = 16
};

static char *indented(const char *text, uint32_t depth, const char *indent)
{
	struct text_stream cell;

	if (!depth)
		return text_copy(text);
	text_stream_open(&cell);
	for (uint32_t i = 0; i < depth && i < INDENTS_MAX; i++)
		fputs(indent, cell.out);
	if (depth > INDENTS_MAX)
		fprintf(cell.out, "[%u] ", depth);
	fputs(text, cell.out);
	return text_stream_close(&cell);
}

struct grid grid_of(const struct table *table, const char *indent, const struct abbreviations *abbreviations)
{
	struct grid grid = {0};
	struct short_text buffer;

	for (size_t column = 0; column < table->column_count; column++) {
		if (!table->columns[column].title)
			continue;
		*APPEND(grid.is_text, grid.width) = table_cell(table, 0, column)->type == VALUE_TEXT;
		*APPEND(grid.cells, grid.cell_count) = text_copy(table->columns[column].title);
	}
	for (size_t row = 0; row < table->row_count; row++) {
		uint32_t depth = table->rows[row].depth;

		for (size_t column = 0; column < table->column_count; column++) {
			const char *text;

			if (!table->columns[column].title || !(table->rows[row].audience & FOR_PEOPLE))
				continue;
			text = value_shown(table_cell(table, row, column), &buffer);
			*APPEND(grid.cells, grid.cell_count) = indented(
				abbreviations ? abbreviated(abbreviations, text) : text, depth, indent);
			depth = 0;
		}
	}
	return grid;
}

void grid_free(struct grid *grid)
{
	for (size_t i = 0; i < grid->cell_count; i++)
		free(grid->cells[i]);
	free(grid->cells);
	free(grid->is_text);
}

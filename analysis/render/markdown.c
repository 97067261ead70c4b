/* An answer as Markdown, as GitHub and GitLab show it. */
#include "analysis/render/grid.h"
#include "analysis/util/visible.h"

#include <string.h>

static bool is_alphanumeric(char c)
{
	return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool markdown_special(FILE *out, const char *at)
{
	/* An underscore before a letter or digit cannot close emphasis, so names keep theirs. */
	if (*at == '<' || *at == '>' || *at == '&')
		fputs_unlocked(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
	else if (strchr("\\`*[]|~$!#@", *at) || (*at == '_' && !is_alphanumeric(at[1])) ||
		 !strncmp(at, "://", 3))
		fprintf(out, "\\%c", *at);
	else
		return false;
	return true;
}

static void write_table(const struct table *table, FILE *out)
{
	/* Markdown drops leading spaces. */
	struct grid grid = grid_of(table, "· ", NULL);

	for (size_t i = 0; i < grid.cell_count; i++) {
		fputs("| ", out);
		put_visible(out, grid.cells[i], markdown_special);
		fputs((i + 1) % grid.width ? " " : " |\n", out);
		if (i + 1 != grid.width)
			continue;
		for (size_t column = 0; column < grid.width; column++)
			fputs(grid.is_text[column] ? "|:---" : "|---:", out);
		fputs("|\n", out);
	}
	grid_free(&grid);
}

void render_markdown(const struct answer *answer, FILE *out)
{
	const struct block *last = NULL;

	for (const struct block *block = answer->blocks; block < answer->blocks + answer->block_count;
	     block++) {
		bool is_code = block->kind == BLOCK_COMMAND;

		if (block->kind >= BLOCK_TITLE)
			continue;
		if (last && !(is_code && last->kind == BLOCK_COMMAND))
			fputc('\n', out);
		if (block->text) {
			fputs(is_code ? "    " : block->kind >= BLOCK_HEADING ? "### " : "", out);
			put_visible(out, block->text, is_code ? NULL : markdown_special);
			fputs(block->table ? "\n\n" : "\n", out);
		}
		if (block->table)
			write_table(block->table, out);
		last = block;
	}
}

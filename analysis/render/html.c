/* An answer as one web page that loads nothing else. Its script draws the charts. */
#include "analysis/render/html.h"

#include "analysis/render/grid.h"
#include "analysis/render/json.h"
#include "analysis/util/visible.h"

#include <string.h>

#define EMBED(name, file)                                                                    \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" HTML_DIRECTORY "/" file "\"\n" \
		".byte 0\n.popsection");                                                     \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_style, "style.css");
EMBED(html_script, "script.js");

static bool html_special(FILE *out, const char *at)
{
	return strchr("<>&\"'", *at) && fprintf(out, "&#%d;", *at);
}

void put_html(FILE *out, const char *text)
{
	put_visible(out, text, html_special);
}

static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	put_html(out, text);
	fputs(after, out);
}

static void write_table(const struct block *block, FILE *out)
{
	struct grid grid = grid_of(block->table, "  ", NULL);

	fputs("<section>", out);
	if (block->text)
		put_between(out, "<h2>", block->text, "</h2>");
	fputs("<div class=\"scroll\"><table><thead>", out);
	for (size_t i = 0; i < grid.cell_count; i++) {
		fputs(i % grid.width ? "" : i == grid.width ? "<tbody>\n<tr>" : "\n<tr>", out);
		fputs(i < grid.width ? "<th" : "<td", out);
		put_between(out, grid.is_text[i % grid.width] ? " class=\"text\">" : ">", grid.cells[i],
			    i < grid.width ? "</th>" : "</td>");
	}
	fputs("</table></div></section>\n", out);
	grid_free(&grid);
}

/* The blocks whose kinds have a bit in `kinds`. An empty line parts each paragraph from the one before. */
static void write_blocks(const struct answer *answer, unsigned kinds, size_t *paragraphs, FILE *out)
{
	for (const struct block *block = answer->blocks; block < answer->blocks + answer->block_count;
	     block++) {
		if (!(kinds & 1U << block->kind))
			continue;
		if (block->kind == BLOCK_TITLE || block->kind == BLOCK_FACT)
			put_between(out, block->kind == BLOCK_FACT ? " &middot; " : "", block->text, "");
		else if (block->kind == BLOCK_HEADING)
			put_between(out, "<h2>", block->text, "</h2>");
		else if (block->table)
			write_table(block, out);
		else
			put_between(out, (*paragraphs)++ ? "\n<p>" : "<p>", block->text, "</p>\n");
	}
}

void render_html(const struct answer *answer, FILE *out)
{
	bool has_caveats = false;
	size_t paragraphs = 0;

	for (size_t i = 0; i < answer->block_count; i++)
		has_caveats |= answer->blocks[i].kind == BLOCK_CAVEAT;
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
	      out);
	write_blocks(answer, 1U << BLOCK_TITLE, &paragraphs, out);
	fprintf(out, " - libtrace</title>\n<style>\n%s</style>\n<header><h1>", html_style);
	write_blocks(answer, 1U << BLOCK_TITLE, &paragraphs, out);
	fputs("</h1>\n<p>libtrace report", out);
	write_blocks(answer, 1U << BLOCK_FACT, &paragraphs, out);
	fputs(has_caveats ? "</p></header>\n<section id=\"losses\"><h2>Before you trust these figures</h2>\n"
			  : " &middot; <span class=\"whole\">nothing lost</span></p></header>\n",
	      out);
	write_blocks(answer, 1U << BLOCK_CAVEAT, &paragraphs, out);
	fputs(has_caveats ? "</section>\n<main>\n" : "<main>\n", out);
	write_blocks(answer, ((1U << BLOCK_TITLE) - 1) & ~(1U << BLOCK_CAVEAT), &paragraphs, out);
	fputs("</main>\n", out);
	if (answer->charts) {
		fputs("<script type=\"application/json\" id=\"data\">", out);
		json_value(&(struct json){.out = out, .in_script = true}, NULL,
			   &value_fields(answer->charts));
		fprintf(out, "</script>\n<script>\n%s</script>\n", html_script);
	}
	fputs("</html>\n", out);
}

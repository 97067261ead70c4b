/* An answer's one table as CSV. */
#include "analysis/render/csv.h"

#include "analysis/render/answer.h"
#include "analysis/util/visible.h"

#include <string.h>

static bool csv_special(FILE *out, const char *at)
{
	if (*at != '"' && *at != '\n')
		return false;
	fputs_unlocked(*at == '"' ? "\"\"" : "\n", out);
	return true;
}

void put_csv_field(FILE *out, const char *text)
{
	const char *first = text + strspn(text, " \n");
	bool quoted = strpbrk(text, "\",;\n");

	if (quoted)
		putc_unlocked('"', out);
	if (*first && strchr("=+-@", *first))
		putc_unlocked('\'', out);
	put_visible(out, text, csv_special);
	if (quoted)
		putc_unlocked('"', out);
}

static void put_cells(FILE *out, const struct table *table, size_t row, bool as_keys)
{
	const char *separator = "";

	for (size_t i = 0; i < 2 * table->column_count; i++) {
		size_t column = i % table->column_count;
		const struct value *cell = table_cell(table, row, column);
		const struct table_column *about = &table->columns[column];

		if (i == column ? !about->key || about->optional : !about->last_in_csv)
			continue;
		fputs(separator, out);
		separator = ",";
		if (as_keys)
			fputs(about->key, out);
		else if (cell->type == VALUE_TEXT && !cell->unknown)
			put_csv_field(out, cell->text);
		else if (!cell->unknown)
			fputs(value_literal(cell).text, out);
	}
	fputc('\n', out);
}

/* A tree's rows are numbered from 1, and each gives the number of its parent, or 0. */
void render_csv(const struct answer *answer, FILE *out)
{
	const struct table *table = answer->csv;
	SCOPED size_t *parents = allocate(table->row_count + 1, sizeof(size_t)); /* by depth */
	size_t id = 0;

	fputs(table->shape & TABLE_TREE ? "id,parent,depth," : "", out);
	put_cells(out, table, 0, true);
	for (size_t row = 0; row < table->row_count; row++) {
		uint32_t depth = table->rows[row].depth;

		if (!(table->rows[row].audience & FOR_PROGRAMS))
			continue;
		parents[depth + 1] = ++id;
		if (table->shape & TABLE_TREE)
			fprintf(out, "%zu,%zu,%u,", id, parents[depth], depth);
		put_cells(out, table, row, false);
	}
}

/* What the renderers for people share: a table as the texts that they see. */
#pragma once

#include "analysis/render/abbreviations.h"
#include "analysis/render/answer.h"

/* The titles, then the rows for people. */
struct grid {
	size_t width;
	bool *is_text; /* by column: it goes to the left, and figures go to the right */
	char **cells;
	size_t cell_count;
};

/* `indent` marks each level of a tree. */
struct grid grid_of(const struct table *table, const char *indent, const struct abbreviations *abbreviations);
void grid_free(struct grid *grid);

/* What a capture lacks, as every answer gives it to programs. */
#pragma once

#include "analysis/model/gaps.h"
#include "analysis/render/answer.h"

static inline struct table *gap_table(struct answer *answer, const struct gaps *gaps)
{
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];

		row_begin(table, FOR_PROGRAMS);
		row_add(table, NULL, "kind", value_text(gap_kinds[gap->kind].key));
		row_add(table, NULL, "process",
			known_if(gap->process, value_integer(gap->process ? gap->process->index : 0)));
		row_add(table, NULL, "pid",
			known_if(gap->process, value_integer(gap->process ? gap->process->pid : 0)));
		row_add(table, NULL, "count", value_count(gap->count));
		row_add(table, NULL, "from_ns",
			known_if(gap->from_ns != INT64_MIN, value_integer(gap->from_ns)));
		row_add(table, NULL, "to_ns", known_if(gap->to_ns != INT64_MAX, value_integer(gap->to_ns)));
		row_add(table, NULL, "what", value_text(gap->what));
		row_add(table, NULL, "advice", value_text(gap_kinds[gap->kind].advice));
	}
	return table;
}

/* The filters that every reader shares. */
#pragma once

#include "common/categories.h"
#include "libtrace/reader.h"

struct filters {
	char **names;
	size_t name_count;
	struct group *groups;
	size_t group_count;
	struct interval *pids;
	size_t pid_count;
	struct interval *ranks;
	size_t rank_count;
	category_set categories;
	uint64_t from_ns;
	uint64_t to_ns;
	bool last;
	char *run_id;
};

void filters_free(struct filters *filters);
bool filters_keep_process(const struct filters *filters, const struct libtrace_process *process);
/* Renames the label if a group takes it. */
bool filters_keep_label(const struct filters *filters, struct libtrace_label *label, unsigned category);

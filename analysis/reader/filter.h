/* The filters that every reader shares. */
#pragma once

#include "common/categories.h"
#include "format/decoder.h"

struct glob_list {
	char **globs;
	size_t count;
};

struct filters {
	struct glob_list names;
	struct glob_list inside;
	uint64_t skip;
	struct group *groups;
	size_t group_count;
	struct interval *pids;
	size_t pid_count;
	struct interval *ranks;
	size_t rank_count;
	category_set categories;
	struct glob_list category_lists; /* as they were given, for the categories of imported files */
	uint64_t from_ns;
	uint64_t to_ns;
	bool last;
	char *run_id;

	/* scope.h's. */
	struct scope *scopes; /* for each process, if `inside` or `skip` is set */
	size_t scope_count;
	bool keeps_all_labels;
};

/* The names that groups have put together from parts of others. */
struct made_name {
	struct made_name *next;
	char text[];
};

void filters_free(struct filters *filters);
bool filters_keep_process(const struct filters *filters, const struct libtrace_process *process);
bool filters_keep_category(const struct filters *filters, unsigned category);
void filters_choose_categories(struct filters *filters, const char *list);
bool filters_keep_imported(const struct filters *filters, const char *category);
bool filters_keep_label(const struct filters *filters, const struct libtrace_label *label, unsigned category);
/* Renames the label if a group takes it, and sets `kept` and `is_scope`. The name may be added to `made`. */
void filters_judge_label(const struct filters *filters, struct label *label, bool is_category_kept,
			 struct made_name **made);
void made_names_free(struct made_name **made);

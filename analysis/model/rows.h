/*
 * Rows of statistics, found by name. Programs make up names without end, such as "request 4711", so a set of
 * rows has a limit. What happens there is the question's choice: it reads again with digits folded to '#',
 * has names.h survey the names, or leaves further names out.
 */
#pragma once

#include "analysis/util/dictionary.h"
#include "analysis/util/domain.h"
#include "common/categories.h"

enum {
	NAMES_MAX = 10000
};
#define OTHER_NAMES "(other names)"

/* Each row begins with its key, whose texts last as long as the row. In a search, NULL stands for "". */
struct row_key {
	const char *category;
	const char *name;
	const char *detail;  /* such as a counter's key */
	uint64_t scope;      /* whatever else keeps equal names apart */
	const char *domain;  /* of NVTX, or a Python function's module */
	bool is_torch_scope; /* rather than an operator. It keeps no rows apart */
};

/* What surveys have made of too many names. A family is the names that differ only in their digits. */
struct naming {
	unsigned surveys;
	struct dictionary folded; /* by family_hash(): these alone lose their digits */
	struct dictionary
		chosen; /* by name_hash(): if there are any, these alone have rows, whatever the limit */
};

struct rows {
	struct dictionary all;
	size_t limit;
	bool fold_digits;
	const struct naming *naming; /* may be NULL */
	bool overflowed;             /* a row was wanted past the limit */
};

#define ROWS_OF(type, most) ((struct rows){.all = {.value_size = sizeof(type)}, .limit = (most)})

static inline struct row_key key_of_label(const struct libtrace_label *label, uint64_t scope)
{
	return (struct row_key){label->category,
				label->name,
				NULL,
				scope,
				label_domain(label),
				label->source[0] && !strcmp(label->source, TORCH_SCOPE_SOURCE)};
}

/* NULL if there is none. */
void *rows_find(const struct rows *rows, struct row_key key);
/* The rest make a zeroed row if there is none. Past the limit, this one gives NULL, */
void *rows_get(struct rows *rows, struct row_key key);
/* this one the row of OTHER_NAMES with the same category and scope, */
void *rows_get_or_other(struct rows *rows, struct row_key key);
/* and this one pays it no heed. */
void *rows_force(struct rows *rows, struct row_key key);

static inline bool rows_are_chosen(const struct rows *rows)
{
	return rows->naming && rows->naming->chosen.count;
}

uint64_t family_hash(const char *name);
/* Of the row that the key would get, less its scope. Never 0. */
uint64_t name_hash(const struct rows *rows, struct row_key key);
/* By name, then category, domain and detail. */
int row_key_order(const struct row_key *a, const struct row_key *b);

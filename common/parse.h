/* Values as people type them: any letter case, spaces around, units. No function depends on the locale. */
#pragma once

#include "common/basics.h"
#include "common/categories.h"

/* A piece of a longer string. */
struct span {
	const char *text;
	size_t size;
};

/* Both leave out the white space at either end. */
struct span span_of(const char *text);
struct span span_trim(const char *text, size_t size);
/* Whether `span` is `word`, in any letter case. */
bool span_is(struct span span, const char *word);
/* Takes the next non-empty item of a comma-separated list. */
bool span_next_item(struct span *list, struct span *item);

bool parse_count(struct span text, uint64_t *count);
/* 4096, 64k, 4MiB, 1.5 GB: every multiple is a power of 1024. */
bool parse_size(struct span text, uint64_t *bytes);
/* 30s, 1.5ms, 200us, 2min: only 0 may come without a unit. */
bool parse_duration(struct span text, uint64_t *ns);
bool parse_switch(struct span text, bool *on);

const char *category_name(unsigned category);
category_set categories_by_default(void);
/*
 * `a,b` selects; `+a` and `-b` adjust `*set`. Patterns such as `thread_*` are allowed. Returns NULL, or what
 * is wrong with the item that it leaves in `bad`; the other items still apply.
 */
const char *parse_categories(struct span list, category_set *set, struct span *bad);

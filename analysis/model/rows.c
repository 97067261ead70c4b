#include "analysis/model/rows.h"

#include "format/args.h"
#include "format/ring.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* As UTF-8, a byte that was recorded may become three. */
enum {
	CATEGORY_BYTES = 64,
	DETAIL_BYTES = 3 * ARG_KEY_MAX_BYTES + 1,
	DOMAIN_BYTES = 3 * sizeof(struct channel_info),
	NAME_BYTES = 3 * NAME_MAX_BYTES + 1,
	KEY_BYTES = sizeof(uint64_t) + CATEGORY_BYTES + DETAIL_BYTES + DOMAIN_BYTES + NAME_BYTES
};

/* Returns the end. */
static char *put_folded(char *at, const char *name)
{
	for (const char *end = at + NAME_BYTES - 1; *name && at < end; at++) {
		bool is_digit = *name >= '0' && *name <= '9';

		*at = (char)(is_digit ? '#' : *name);
		name += is_digit ? strspn(name, "0123456789") : 1;
	}
	return at;
}

uint64_t family_hash(const char *name)
{
	char folded[NAME_BYTES];

	return XXH64(folded, (size_t)(put_folded(folded, name) - folded), 0);
}

/* The scope, then the category, the detail, the domain and the name, with zeros between. Returns the size. */
static size_t pack(char *packed, const struct rows *rows, struct row_key key)
{
	char *at = mempcpy(packed, &key.scope, sizeof(key.scope));

	at = stpcpy(stpcpy(at, key.category ?: "") + 1, key.detail ?: "") + 1;
	at = stpcpy(at, key.domain ?: "") + 1;
	if (rows->fold_digits) {
		char *end = put_folded(at, key.name);
		uint64_t family = XXH64(at, (size_t)(end - at), 0);

		if (!rows->naming || dictionary_find(&rows->naming->folded, &family, sizeof(family)))
			return (size_t)(end - packed);
	}
	return (size_t)((char *)mempcpy(at, key.name, strnlen(key.name, NAME_BYTES - 1)) - packed);
}

void *rows_find(const struct rows *rows, struct row_key key)
{
	char packed[KEY_BYTES];

	return dictionary_find(&rows->all, packed, pack(packed, rows, key));
}

void *rows_force(struct rows *rows, struct row_key key)
{
	char packed[KEY_BYTES];
	struct row_key *row = dictionary_get(&rows->all, packed, pack(packed, rows, key));

	if (!row->name) {
		row->scope = key.scope;
		row->category = dictionary_key(&rows->all, row, NULL) + sizeof(key.scope);
		row->detail = strchr(row->category, '\0') + 1;
		row->domain = strchr(row->detail, '\0') + 1;
		row->name = strchr(row->domain, '\0') + 1;
	}
	row->is_torch_scope |= key.is_torch_scope;
	return row;
}

uint64_t name_hash(const struct rows *rows, struct row_key key)
{
	char packed[KEY_BYTES];

	key.scope = 0;
	return XXH64(packed, pack(packed, rows, key), 0) ?: 1;
}

static bool may_add(const struct rows *rows, struct row_key key)
{
	if (rows_are_chosen(rows))
		return dictionary_find(&rows->naming->chosen, &(uint64_t){name_hash(rows, key)},
				       sizeof(uint64_t));
	return rows->all.count < rows->limit;
}

void *rows_get(struct rows *rows, struct row_key key)
{
	void *row = may_add(rows, key) ? rows_force(rows, key) : rows_find(rows, key);

	rows->overflowed |= !row;
	return row;
}

void *rows_get_or_other(struct rows *rows, struct row_key key)
{
	return rows_get(rows, key)
		       ?: rows_force(rows, (struct row_key){key.category, OTHER_NAMES, NULL, key.scope, NULL,
							    false});
}

int row_key_order(const struct row_key *a, const struct row_key *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category) ?: strcmp(a->domain, b->domain) ?: strcmp(a->detail, b->detail);
}

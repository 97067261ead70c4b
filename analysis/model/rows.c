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

/* The scope, then the category, the detail, the domain and the name, with zeros between. Returns the size. */
static size_t pack(char *packed, struct row_key key, bool fold_digits)
{
	char *at = mempcpy(packed, &key.scope, sizeof(key.scope));

	at = stpcpy(stpcpy(at, key.category ?: "") + 1, key.detail ?: "") + 1;
	at = stpcpy(at, key.domain ?: "") + 1;
	for (size_t left = NAME_BYTES - 1; *key.name && left; left--) {
		size_t digits = fold_digits ? strspn(key.name, "0123456789") : 0;

		*at++ = (char)(digits ? '#' : *key.name);
		key.name += digits ? digits : 1;
	}
	return (size_t)(at - packed);
}

void *rows_find(const struct rows *rows, struct row_key key)
{
	char packed[KEY_BYTES];

	return dictionary_find(&rows->all, packed, pack(packed, key, rows->fold_digits));
}

void *rows_force(struct rows *rows, struct row_key key)
{
	char packed[KEY_BYTES];
	struct row_key *row = dictionary_get(&rows->all, packed, pack(packed, key, rows->fold_digits));

	if (!row->name) {
		row->scope = key.scope;
		row->category = dictionary_key(&rows->all, row, NULL) + sizeof(key.scope);
		row->detail = strchr(row->category, '\0') + 1;
		row->domain = strchr(row->detail, '\0') + 1;
		row->name = strchr(row->domain, '\0') + 1;
	}
	return row;
}

uint64_t name_hash(struct row_key key)
{
	char packed[KEY_BYTES];

	key.scope = 0;
	return XXH64(packed, pack(packed, key, true), 0) ?: 1;
}

static bool may_add(const struct rows *rows, struct row_key key)
{
	if (rows->chosen)
		return dictionary_find(rows->chosen, &(uint64_t){name_hash(key)}, sizeof(uint64_t));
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
		       ?: rows_force(rows,
				     (struct row_key){key.category, OTHER_NAMES, NULL, key.scope, NULL});
}

int row_key_order(const struct row_key *a, const struct row_key *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->category, b->category) ?: strcmp(a->domain, b->domain) ?: strcmp(a->detail, b->detail);
}

#include "preload/api/host/try_blocks.h"

enum {
	CXX_EXCEPTION = 0x432b2b, /* "C++", in an exception's class */
	ENCODING_OMITTED = 0xff,
	ENCODING_ULEB128 = 0x01,
	ENCODING_SIZE_BITS = 0x07,
	ENCODING_FOUR_BYTES = 0x03,
};

/* What the Itanium ABI keeps of an exception, as far as we read it. The pointer that a `catch` gets is to
 * `language`. */
struct exception {
	int handlers;
	int caught_type;
	const uint8_t *action;
	const uint8_t *table;
	uintptr_t landing_pad;
	const void *object;
	uint64_t language;
};

/* The actions follow the entries, and the types are numbered backwards from their end. */
struct table {
	const uint8_t *at;
	const uint8_t *actions;
	const uint8_t *types_end;
	size_t type_bytes;
};

/* For a stretch of calls. Places are offsets in the function; a `pad` of 0 is none. */
struct calls {
	uint64_t start;
	uint64_t size;
	uint64_t pad;
	uint64_t action;
};

static uint64_t take_number(const uint8_t **at)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		number |= (uint64_t)(**at & 0x7f) << shift % 64;
		if (*(*at)++ < 0x80)
			return number;
	}
}

static int64_t take_signed(const uint8_t **at)
{
	const uint8_t *start = *at;
	uint64_t number = take_number(at);

	return (int64_t)((*at)[-1] & 0x40 ? number - (1ULL << 7 * (*at - start)) : number);
}

/* Empty if it has a form that we do not read. */
static struct table table_at(const uint8_t *at)
{
	struct table table;
	uint64_t size;

	if (!at || *at++ != ENCODING_OMITTED || *at == ENCODING_OMITTED)
		return (struct table){0};
	table.type_bytes = (*at++ & ENCODING_SIZE_BITS) == ENCODING_FOUR_BYTES ? 4 : 8;
	size = take_number(&at);
	table.types_end = at + size;
	if (*at++ != ENCODING_ULEB128)
		return (struct table){0};
	size = take_number(&at);
	table.at = at;
	table.actions = at + size;
	return table;
}

static bool next_entry(struct table *table, struct calls *entry)
{
	if (table->at >= table->actions)
		return false;
	entry->start = take_number(&table->at);
	entry->size = take_number(&table->at);
	entry->pad = take_number(&table->at);
	entry->action = take_number(&table->at);
	return true;
}

/* Of the call that returns to `site`. Its size is 0 if there is none. */
static struct calls entry_for(struct table table, uint64_t site)
{
	for (struct calls entry; next_entry(&table, &entry);)
		if (site - 1 - entry.start < entry.size)
			return entry;
	return (struct calls){0};
}

static uint64_t action_at(struct table table, uint64_t pad)
{
	for (struct calls entry; next_entry(&table, &entry);)
		if (entry.pad == pad)
			return entry.action;
	return 0;
}

/* Whether some `try` around the entry's calls catches the type. */
static bool catches(struct table table, struct calls entry, int type)
{
	const uint8_t *at = table.actions - 1;

	for (int64_t step = (int64_t)entry.action; step;) {
		const uint8_t *record = at + step;

		if (take_signed(&record) == type)
			return true;
		at = record;
		step = take_signed(&record);
	}
	return false;
}

static bool is_any_type(struct table table, int type)
{
	return !memcmp(table.types_end - (size_t)type * table.type_bytes, &(uint64_t){0}, table.type_bytes);
}

/* Whether the `catch` lies in another `try` for the same type, to judge by its first call that may throw. */
static bool is_caught_again(struct table table, uint64_t catch_site, int type)
{
	for (struct calls entry; next_entry(&table, &entry);)
		if (entry.start >= catch_site && entry.pad)
			return catches(table, entry, type);
	return false;
}

size_t try_block_survivors(const struct frame *sharing, size_t count, const void *thrown,
			   const void *catch_site)
{
	const struct exception *exception =
		(const void *)((const char *)thrown - offsetof(struct exception, language));
	uintptr_t start = (uintptr_t)sharing->function;
	struct table table;
	struct calls hook;
	uint64_t landed;
	bool one_try;

	if (count < 2 || (uint32_t)exception->language >> 8 != CXX_EXCEPTION || exception->caught_type <= 0)
		return count;
	table = table_at(exception->table);
	landed = exception->landing_pad - start;
	hook = entry_for(table, (uintptr_t)sharing->hook_site - start);
	/* Only Clang's first entry takes in the prologue. GCC's code has run the exit hooks by now. */
	if (!hook.size || hook.start)
		return count;
	one_try = !is_caught_again(table, (uintptr_t)catch_site - start, exception->caught_type);
	for (size_t i = 1; i < count; i++) {
		hook = entry_for(table, (uintptr_t)sharing[i].hook_site - start);
		if (hook.pad == landed)
			return i;
		/* Objects to destroy give the exception another pad, and other actions unless all is caught.
		 */
		if (one_try && catches(table, hook, exception->caught_type) &&
		    (hook.action != action_at(table, landed) || is_any_type(table, exception->caught_type)))
			return i;
	}
	return count;
}

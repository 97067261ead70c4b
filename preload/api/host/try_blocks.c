#include "preload/api/host/try_blocks.h"

enum {
	CXX_EXCEPTION = 0x432b2b, /* "C++", in an exception's class */
	ENCODING_OMITTED = 0xff,
	ENCODING_ULEB128 = 0x01,
	/* From a try's landing pad to the call that begins its `catch`. */
	DISPATCH_MAX_BYTES = 64
};

/* The table's entry for a stretch of calls. Places are offsets in the function; a `pad` of 0 is none. */
struct call_sites {
	uint64_t start;
	uint64_t size;
	uint64_t pad;
	uint64_t action;
};

/* The actions follow the call sites. */
struct table {
	const uint8_t *at;
	const uint8_t *actions;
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

/* Empty if it has a form that we do not read. */
static struct table table_at(const uint8_t *at)
{
	uint64_t size;

	if (!at || *at++ != ENCODING_OMITTED)
		return (struct table){0};
	if (*at++ != ENCODING_OMITTED)
		take_number(&at);
	if (*at++ != ENCODING_ULEB128)
		return (struct table){0};
	size = take_number(&at);
	return (struct table){at, at + size};
}

static bool next_entry(struct table *table, struct call_sites *entry)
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
static struct call_sites entry_for(struct table table, uint64_t site)
{
	for (struct call_sites entry; next_entry(&table, &entry);)
		if (site - 1 - entry.start < entry.size)
			return entry;
	return (struct call_sites){0};
}

/* The innermost `try` around the calls, known by the first type that it catches. */
static int first_type(struct table table, struct call_sites entry)
{
	return entry.action ? table.actions[entry.action - 1] : 0;
}

/*
 * Where calls land that stand directly in the `try`. The exception landed elsewhere if there were objects to
 * destroy on its way, and the right pad is then the one that leads into the `catch`. 0 if none seems to.
 */
static uint64_t pad_of_try(struct table table, uint64_t landed, uint64_t catch_site)
{
	struct call_sites nearest = {0};
	int type = 0;

	for (struct call_sites entry; next_entry(&table, &entry);) {
		if (entry.pad == landed)
			type = first_type(table, entry);
		if (entry.pad > nearest.pad && entry.pad < catch_site)
			nearest = entry;
	}
	return type && type == first_type(table, nearest) && catch_site - nearest.pad < DISPATCH_MAX_BYTES
		       ? nearest.pad
		       : 0;
}

size_t try_block_survivors(const struct frame *sharing, size_t count, const void *exception,
			   const void *catch_site)
{
	/* In the Itanium ABI, the words before it are the table, the landing pad and the object that was
	 * caught. */
	const uintptr_t *header = exception;
	uintptr_t start = (uintptr_t)sharing->function;
	struct call_sites own;
	struct table table;
	uint64_t of_try;

	if (count < 2 || (uint32_t)header[0] >> 8 != CXX_EXCEPTION)
		return count;
	table = table_at((const uint8_t *)header[-3]);
	own = entry_for(table, (uintptr_t)sharing->hook_site - start);
	/* GCC lists no hooks, and skips none. */
	if (!own.size || own.pad)
		return count;
	of_try = pad_of_try(table, header[-2] - start, (uintptr_t)catch_site - start);
	for (size_t i = 1; i < count; i++) {
		uint64_t pad = entry_for(table, (uintptr_t)sharing[i].hook_site - start).pad;

		if (pad && (pad == header[-2] - start || pad == of_try))
			return i;
	}
	return count;
}

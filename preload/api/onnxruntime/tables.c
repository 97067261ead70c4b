/*
 * Copies of the runtime's tables, on the program's threads. Threads that ask at once all store the same
 * values, so none waits for another.
 */
#include "preload/api/onnxruntime/tables.h"

#include "common/buffer.h"
#include "preload/record/channels.h"
#include "runtime/loader.h"
#include "runtime/say.h"

enum {
	COPIES_MAX = 8,
	/* Release 1.24 has 415. */
	TABLE_WORDS_MAX = 2048
};

enum {
	ORT_CALLS(SLOT_NUMBER)
};

struct table_copy {
	_Atomic(function) original_run; /* stored last; another library may come to lie at the same address */
	_Atomic int environment_references;
	_Atomic(function) words[TABLE_WORDS_MAX];
};

struct copies {
	_Atomic uint64_t entry_points[COPIES_MAX];
	_Atomic uint64_t original_bases[COPIES_MAX];
	_Atomic uint64_t original_tables[COPIES_MAX];
	_Atomic(function) bases[COPIES_MAX][2];
	struct table_copy tables[COPIES_MAX];
};

static struct copies *copies(void)
{
	static _Atomic(void *) mapped;
	struct copies *all = memory_map_once(&mapped, sizeof(*all));

	if (!all)
		say_fault("no memory to follow ONNX Runtime; its calls are not recorded");
	return all;
}

/* COPIES_MAX if there is none. A library that has been unloaded gives its place up. */
static size_t place_of(_Atomic uint64_t *originals, const void *original)
{
	size_t place = claim_slot(originals, COPIES_MAX, (uintptr_t)original);

	for (size_t i = 0; place == COPIES_MAX && i < COPIES_MAX; i++) {
		uint64_t known = atomic_load(&originals[i]);

		if (!loader_object_at((const void *)known) &&
		    atomic_compare_exchange_strong(&originals[i], &known, (uintptr_t)original))
			place = i;
	}
	if (place == COPIES_MAX)
		say_once("more than %d copies of ONNX Runtime; the later ones are not recorded", COPIES_MAX);
	return place;
}

static function entry_to(size_t call, size_t place, function real, const void *table)
{
	const struct slot_table slots = ort_calls_slots();
	size_t target = call * slots.target_count + place;

	atomic_store(&slots.targets[target].context, (uintptr_t)table);
	atomic_store(&slots.targets[target].function, real);
	return slots.entry(target);
}

void *onnxruntime_entry_point_found(void *found)
{
	KEEP_ERRNO();
	size_t place = copies() ? place_of(copies()->entry_points, found) : COPIES_MAX;

	return place == COPIES_MAX ? found : (void *)entry_to(SLOT_GetApiBase, place, (function)found, NULL);
}

/* The program reads the copies with plain loads, so one that is in use is not written again. */
static void store_if_new(_Atomic(function) *word, function value)
{
	if (atomic_load(word) != value)
		atomic_store(word, value);
}

const struct ort_api_base *ort_base_copy(const struct ort_api_base *base)
{
	KEEP_ERRNO();
	size_t place = base && !address_is_ours((const void *)base->get_api)
			       ? place_of(copies()->original_bases, base)
			       : COPIES_MAX;

	if (place == COPIES_MAX)
		return base;
	store_if_new(&copies()->bases[place][0], entry_to(SLOT_GetApi, place, (function)base->get_api, NULL));
	store_if_new(&copies()->bases[place][1], (function)base->get_version);
	return (const void *)copies()->bases[place];
}

/* How many words lie between the table's start and the end of its segment. */
static size_t words_in_segment(const function *table)
{
	const struct link_map *holder = loader_object_at(table);
	struct segments segments;
	struct object object;

	if (!holder)
		return 0;
	object = object_in_place(holder);
	if (!object_read_segments(&object, &segments))
		return 0;
	for (const ElfW(Phdr) *segment = segments.items; segment < segments.items + segments.count;
	     segment++) {
		uintptr_t offset = (uintptr_t)table - object.bias - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
			return (segment->p_memsz - offset) / sizeof(*table);
	}
	return 0;
}

/* What follows a table is other objects, or the gaps between them. */
#define READS_PAST_TABLE __attribute__((no_sanitize("address", "thread")))

/* The wrappers call functions up to this one, which came with release 1.6. */
READS_PAST_TABLE static bool is_long_enough(const function *table, size_t words)
{
	for (size_t i = 0; i <= ORT_SessionGetProfilingStartTimeNs; i++)
		if (i == words || (table[i] && !loader_object_at((const void *)table[i])))
			return false;
	return true;
}

READS_PAST_TABLE static function word_for(const function *table, size_t index, size_t place)
{
	if (!table[index])
		return NULL;
	switch (index) {
#define CASE(symbol, ...)  \
	case ORT_##symbol: \
		return entry_to(SLOT_##symbol, place, table[index], table);
		ORT_TABLE_CALLS(CASE)
#undef CASE
	default:
		return table[index];
	}
}

/*
 * A table does not state its length, and programs use more of it than the version that they ask for has. So
 * all that may belong to it is copied, up to the end of its segment.
 */
static bool try_fill(struct table_copy *copy, const function *table, size_t place)
{
	size_t length = words_in_segment(table);

	if (!is_long_enough(table, length)) {
		say_once(
			"this ONNX Runtime's table of functions is unknown or too old; its calls are not recorded");
		return false;
	}
	for (size_t i = 0; i < length && i < TABLE_WORDS_MAX; i++)
		store_if_new(&copy->words[i], word_for(table, i, place));
	/* Pairs with the load in ort_table_copy(). */
	atomic_store(&copy->original_run, table[ORT_Run]);
	return true;
}

const void *ort_table_copy(const void *table)
{
	KEEP_ERRNO();
	size_t place = table ? place_of(copies()->original_tables, table) : COPIES_MAX;
	struct table_copy *copy = &copies()->tables[place];

	if (place == COPIES_MAX || (atomic_load(&copy->original_run) != (function)ORT_FUNCTION(table, Run) &&
				    !try_fill(copy, table, place)))
		return table;
	return (const void *)copy->words;
}

int ort_count_environment(const void *table, int change)
{
	KEEP_ERRNO();
	size_t place = place_of(copies()->original_tables, table);

	return place == COPIES_MAX
		       ? 0
		       : atomic_fetch_add(&copies()->tables[place].environment_references, change) + change;
}

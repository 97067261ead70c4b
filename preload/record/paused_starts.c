/*
 * Async ranges that begin in a pause. Nothing is recorded then, yet one may stop on a thread that records, or
 * outlast the pause, and needs its name. So each start waits in this table, without a lock. It is recorded,
 * as cut, once the thread that began it has been resumed or a recording thread stops it. If a paused thread
 * stops it first, it is forgotten.
 */
#include "preload/record/pause.h"

#include "common/buffer.h"
#include "preload/record/unrecorded.h"
#include "runtime/say.h"

enum {
	PLACES = 2048,
	KEPT_ARGS = 6,
	TEXT_BYTES = 384
};

/* A place's key is one of these, or that of the range that it holds. */
enum {
	FREE,
	BUSY,
	FIRST_KEY
};

/* Its texts are copies, since the caller may free them. */
struct paused_start {
	struct entry entry;
	struct arg args[KEPT_ARGS];
	char texts[TEXT_BYTES];
};

/* Who made a start, and in which pause. Atomic, because it is looked at before the place is owned. */
struct starter {
	_Atomic uint32_t tid;
	_Atomic uint64_t paused_tick;
};

struct table {
	_Atomic uint64_t capture_id;
	_Atomic size_t waiting;
	_Atomic size_t farthest; /* that any start was put from its first choice of place */
	/* Starts that found no place and have not been stopped, and the pause in which the last was made. */
	_Atomic uint64_t unkept;
	_Atomic uint64_t unkept_tick;
	_Atomic uint64_t keys[PLACES];
	struct starter starters[PLACES];
	struct paused_start starts[PLACES];
};

static _Atomic(void *) mapped;

/* NULL until there is a start to keep. A forked child gives up its parent's. */
static struct table *table_now(void)
{
	/* Pairs with memory_map_once(). */
	void *seen = atomic_load_explicit(&mapped, memory_order_acquire);
	struct table *table = seen;
	uint64_t owner = table ? atomic_load(&table->capture_id) : 0;

	if (owner && owner != capture_id()) {
		atomic_compare_exchange_strong(&mapped, &seen, NULL);
		return NULL;
	}
	return table;
}

static struct table *table_made(void)
{
	struct table *table = table_now();

	if (!table)
		table = memory_map_once(&mapped, sizeof(*table));
	if (table)
		atomic_store(&table->capture_id, capture_id());
	return table;
}

bool paused_starts_wait(void)
{
	const struct table *table = table_now();

	return table && atomic_load_explicit(&table->waiting, memory_order_relaxed);
}

/* Ids count in any step, so they are mixed. */
static uint64_t key_of(const struct entry *entry)
{
	uint64_t key = entry->values[0] * 0x9e3779b97f4a7c15ULL + entry->channel;

	return key < FIRST_KEY ? ~key : key;
}

static size_t place_for(uint64_t key, size_t probe)
{
	return (key / (UINT64_MAX / PLACES + 1) + probe) % PLACES;
}

/* Whoever swaps a key for BUSY owns the place until it stores the next: the swap pairs with that store. */
static bool try_own(struct table *table, size_t place, uint64_t expected)
{
	return atomic_load_explicit(&table->keys[place], memory_order_relaxed) == expected &&
	       atomic_compare_exchange_strong(&table->keys[place], &expected, BUSY);
}

static void set_free(struct table *table, size_t place)
{
	atomic_store(&table->keys[place], FREE);
	atomic_fetch_sub(&table->waiting, 1);
}

static const char *copy_text(char **at, const char *text, size_t size)
{
	*at += size;
	return size ? memcpy(*at - size, text, size) : "";
}

static void keep(struct paused_start *kept, const struct entry *start)
{
	struct entry *entry = &kept->entry;
	char *at = kept->texts;

	*entry = *start;
	entry->name_bytes =
		start->name_bytes <= TEXT_BYTES ? start->name_bytes : text_fit(start->name, TEXT_BYTES);
	entry->name = copy_text(&at, start->name, entry->name_bytes);
	entry->args = kept->args;
	for (entry->arg_count = 0; entry->arg_count < start->arg_count; entry->arg_count++) {
		struct arg arg = start->args[entry->arg_count];
		size_t text_bytes = arg.type == ARG_STRING ? arg.bits : 0;

		if (entry->arg_count == KEPT_ARGS ||
		    arg.key_bytes + text_bytes > (size_t)(kept->texts + TEXT_BYTES - at))
			break;
		arg.key = copy_text(&at, arg.key, arg.key_bytes);
		arg.text = copy_text(&at, arg.text, text_bytes);
		kept->args[entry->arg_count] = arg;
	}
	entry->values[1] = start->values[1] ?: capture_ticks();
	entry->kind |= RECORD_CUT;
	if (entry->name_bytes < start->name_bytes || entry->arg_count < start->arg_count)
		entry->kind |= RECORD_TRUNCATED;
}

static bool try_keep(struct table *table, const struct producer *self, const struct entry *start)
{
	uint64_t key = key_of(start);

	for (size_t probe = 0; probe < PLACES && atomic_load(&table->waiting) < PLACES; probe++) {
		size_t place = place_for(key, probe);
		size_t farthest;

		if (!try_own(table, place, FREE))
			continue;
		atomic_fetch_add(&table->waiting, 1);
		farthest = atomic_load(&table->farthest);
		while (farthest < probe && !atomic_compare_exchange_weak(&table->farthest, &farthest, probe))
			continue;
		keep(&table->starts[place], start);
		atomic_store(&table->starters[place].tid, self->ring.state.tid);
		atomic_store(&table->starters[place].paused_tick, self->view.paused_tick);
		atomic_store(&table->keys[place], key);
		return true;
	}
	return false;
}

void paused_starts_add(struct producer *self, const struct entry *start)
{
	struct table *table = table_made();

	if (!table) {
		say_fault(
			"no memory for the async ranges that begin in a pause; they are dropped and counted");
		capture_count_dropped(1);
	} else if (!try_keep(table, self, start)) {
		atomic_store(&table->unkept_tick, self->view.paused_tick);
		atomic_fetch_add(&table->unkept, 1);
	}
}

/* When its thread was resumed after making this start; 0 if it has not been. */
static uint64_t starter_resumed_tick(struct producer *self, struct starter *starter)
{
	uint64_t tick = window_view_of(&self->capture->window, atomic_load(&starter->tid)).resumed_tick;

	return tick > atomic_load(&starter->paused_tick) ? tick : 0;
}

static void record_from(struct producer *self, struct entry *start, uint64_t resumed_tick)
{
	if (start->values[1] < resumed_tick)
		start->values[1] = resumed_tick;
	if (unrecorded_append(self, start, start->values[1]))
		capture_count_dropped(1);
}

/* Which starts found no place is not known, so a stop that finds none is taken to be one of theirs. */
static void forget_one_unkept(struct table *table)
{
	uint64_t unkept = atomic_load(&table->unkept);

	while (unkept && !atomic_compare_exchange_weak(&table->unkept, &unkept, unkept - 1))
		continue;
}

bool paused_starts_settle(struct producer *self, const struct entry *stop)
{
	struct table *table = table_now();
	uint64_t key = key_of(stop);

	for (size_t probe = 0; table && probe <= atomic_load(&table->farthest); probe++) {
		size_t place = place_for(key, probe);
		uint64_t resumed_tick;
		bool recorded;

		if (!try_own(table, place, key))
			continue;
		resumed_tick = starter_resumed_tick(self, &table->starters[place]);
		recorded = resumed_tick || !self->view.paused;
		if (recorded)
			record_from(self, &table->starts[place].entry,
				    resumed_tick ?: self->view.resumed_tick);
		set_free(table, place);
		return recorded;
	}
	if (table && self->view.paused)
		forget_one_unkept(table);
	return true;
}

static void count_unkept(struct table *table, uint64_t resumed_tick)
{
	uint64_t unkept =
		resumed_tick > atomic_load(&table->unkept_tick) ? atomic_exchange(&table->unkept, 0) : 0;

	if (!unkept)
		return;
	say_once(
		"more than %d async ranges began in a pause and were open at once; the rest are dropped and counted",
		PLACES);
	capture_count_dropped(unkept);
}

void paused_starts_record(struct producer *self, uint64_t resumed_tick)
{
	struct table *table = table_now();

	if (!table)
		return;
	count_unkept(table, resumed_tick);
	for (size_t place = 0; place < PLACES && atomic_load(&table->waiting); place++) {
		uint64_t key = atomic_load(&table->keys[place]);
		uint64_t tick = key < FIRST_KEY ? 0 : starter_resumed_tick(self, &table->starters[place]);

		/* A place is owned only to be recorded, so a stop that misses it meanwhile is rightly
		 * recorded too. */
		if (tick && try_own(table, place, key)) {
			record_from(self, &table->starts[place].entry, tick);
			set_free(table, place);
		}
	}
}

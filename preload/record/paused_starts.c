/*
 * Async ranges that begin in a pause. Nothing is recorded then, yet one may stop after the pause, on any
 * thread, and needs its name. So each start waits in this table, without a lock, until its stop removes it or
 * a thread that resumes records it.
 */
#include "preload/record/pause.h"

enum {
	PLACES = 2048,
	PROBES = 8,
	NAME_BYTES = 87,
	KEPT_ARGS = 3
};

/* A place's key is one of these, or that of the range that it holds. */
enum {
	FREE,
	BUSY,
	FIRST_KEY
};

struct paused_start {
	uint64_t capture_id; /* a forked child inherits its parent's */
	uint64_t id;
	const void *site;
	uint8_t channel;
	char name[NAME_BYTES];
	size_t arg_count;
	struct arg args[KEPT_ARGS];
};

static _Atomic uint64_t keys[PLACES];
static _Atomic uint64_t pauses[PLACES];
static struct paused_start starts[PLACES];

static uint64_t key_of(const struct entry *entry)
{
	return (entry->values[0] << 8 | entry->channel) + FIRST_KEY;
}

static size_t place_for(const struct entry *entry, size_t probe)
{
	/* Some APIs' ids count in ones, and others' in steps of 256. */
	return (entry->values[0] + (entry->values[0] >> 8) + probe) % PLACES;
}

/* Whoever swaps a key for BUSY owns the place until it stores the next: the swap pairs with that store. */
static bool try_swap_key(size_t place, uint64_t expected, uint64_t key)
{
	return atomic_load_explicit(&keys[place], memory_order_relaxed) == expected &&
	       atomic_compare_exchange_strong(&keys[place], &expected, key);
}

/* Texts are the caller's to free, but the keys of a start's arguments are our own constants. */
static void keep_numbers(struct paused_start *kept, const struct entry *start)
{
	for (size_t i = 0; i < start->arg_count && kept->arg_count < KEPT_ARGS; i++)
		if (start->args[i].type != ARG_STRING)
			kept->args[kept->arg_count++] = start->args[i];
}

void paused_starts_add(const struct entry *start, uint64_t paused_tick)
{
	for (size_t probe = 0; probe < PROBES; probe++) {
		size_t place = place_for(start, probe);

		if (!try_swap_key(place, FREE, BUSY))
			continue;
		starts[place] = (struct paused_start){.capture_id = capture_id(),
						      .id = start->values[0],
						      .site = start->site,
						      .channel = start->channel};
		keep_numbers(&starts[place], start);
		if (start->name_bytes)
			memcpy(starts[place].name, start->name, text_fit(start->name, NAME_BYTES - 1));
		atomic_store_explicit(&pauses[place], paused_tick, memory_order_relaxed);
		atomic_store_explicit(&keys[place], key_of(start), memory_order_release);
		return;
	}
}

bool paused_starts_try_remove(const struct entry *stop)
{
	for (size_t probe = 0; probe < PROBES; probe++)
		if (try_swap_key(place_for(stop, probe), key_of(stop), FREE))
			return true;
	return false;
}

void paused_starts_record(struct producer *self, uint64_t resumed_tick)
{
	for (size_t place = 0; place < PLACES; place++) {
		uint64_t key = atomic_load(&keys[place]);
		const struct paused_start *start = &starts[place];

		if (key < FIRST_KEY || atomic_load(&pauses[place]) > resumed_tick ||
		    !try_swap_key(place, key, BUSY))
			continue;
		if (start->capture_id == capture_id())
			ring_append(&self->ring,
				    &(struct entry){.kind = RECORD_START | RECORD_CUT,
						    .channel = start->channel,
						    .site = start->site,
						    .name = start->name,
						    .name_bytes = strlen(start->name),
						    .values = {start->id, resumed_tick},
						    .args = start->args,
						    .arg_count = start->arg_count},
				    0, resumed_tick);
		atomic_store(&keys[place], FREE);
	}
}

#include "preload/api/pthread/watch.h"

#include "common/buffer.h"
#include "runtime/fork.h"
#include "runtime/identity.h"

#include <sys/mman.h>

enum {
	BUCKET_BITS = 10,
	CELLS = 7,
	/* A key is an address above the count of its watchers; a cause is a number above its thread's id. */
	WATCHER_BITS = 16,
	WATCHER_MASK = (1 << WATCHER_BITS) - 1,
	TID_BITS = 22,
	TID_MASK = (1 << TID_BITS) - 1,
	READERS = 1 << WATCHER_BITS,
	/* In place of an address: the cell takes no news and no new watcher. */
	CLOSED = 2 << WATCHER_BITS
};

/* What the watchers of one object have been told. */
struct cell {
	_Atomic uint64_t latest;
	_Atomic uint64_t rival;    /* the last cause that came from another thread than `latest` */
	_Atomic uint64_t answered; /* causes up to here have woken waiters who are gone */
	_Atomic uint64_t position; /* of the last to come */
	_Atomic uint32_t pending;  /* how many of them should be waking */
};

struct bucket {
	_Alignas(64) _Atomic uint64_t keys[CELLS]; /* a cell is free while it has no watchers */
	_Atomic uint64_t last_number;
	struct cell cells[CELLS];
};

struct table {
	struct bucket buckets[1 << BUCKET_BITS];
	char counts[(1 << 16) + sizeof(uint32_t)];
};

static struct table *table;
char *watcher_counts;

static THREAD_LOCAL struct {
	const void *object; /* NULL if there is no watch */
	uint64_t since;     /* no cause up to here is this thread's */
	uint32_t generation;
	uint8_t place;
	bool any_may_wake;
} own;

int watch_prepare(void)
{
	table = memory_map(sizeof(*table));
	if (!table)
		return -ENOMEM;
	/* Where this fails, a child only records causes that nobody waits for. */
	madvise(table, sizeof(*table), MADV_WIPEONFORK);
	watcher_counts = table->counts;
	return 0;
}

static struct bucket *bucket_of(const void *object)
{
	return &table->buckets[(uintptr_t)object * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static _Atomic uint32_t *count_of(const void *object)
{
	return (_Atomic uint32_t *)(table->counts + (uint16_t)(uintptr_t)object);
}

static uint64_t key_of(const void *object, bool as_reader)
{
	return (uint64_t)(uintptr_t)object << WATCHER_BITS | (as_reader ? READERS : 0);
}

static uint32_t watchers_in(uint64_t key)
{
	return key & WATCHER_MASK;
}

static bool is_watching(uint64_t key, const void *object, bool as_reader)
{
	return watchers_in(key) && key - watchers_in(key) == key_of(object, as_reader);
}

static bool try_join(struct bucket *bucket, size_t place, const struct interest *interest)
{
	uint64_t key = atomic_load(&bucket->keys[place]);

	while (is_watching(key, interest->object, interest->as_reader) && watchers_in(key) < WATCHER_MASK) {
		/* First, so that whoever counts us has our position. */
		atomic_store(&bucket->cells[place].position, interest->position);
		if (atomic_compare_exchange_weak(&bucket->keys[place], &key, key + 1))
			return true;
	}
	return false;
}

static bool try_claim(struct bucket *bucket, size_t place, const struct interest *interest)
{
	uint64_t key = atomic_load(&bucket->keys[place]);
	struct cell *cell = &bucket->cells[place];

	if (watchers_in(key) || !atomic_compare_exchange_strong(&bucket->keys[place], &key, CLOSED + 1))
		return false;
	/* Its old causes can stay: they are all before ours. */
	atomic_store(&cell->position, interest->position);
	atomic_store(&cell->pending, 0);
	atomic_store(&bucket->keys[place], key_of(interest->object, interest->as_reader) + 1);
	return true;
}

/* CELLS if the bucket is full. */
static size_t enter(struct bucket *bucket, const struct interest *interest)
{
	size_t place = 0;

	while (place < CELLS && !try_join(bucket, place, interest))
		place++;
	if (place == CELLS)
		for (place = 0; place < CELLS && !try_claim(bucket, place, interest);)
			place++;
	return place;
}

void watch_begin(const struct interest *interest)
{
	struct bucket *bucket = bucket_of(interest->object);

	/* A longjmp may have left one. */
	watch_end(false);
	own.generation = fork_generation();
	own.place = (uint8_t)enter(bucket, interest);
	if (own.place == CELLS)
		return;
	atomic_fetch_add(count_of(interest->object), 1);
	/* Last: after a cause that is later than this, we miss none. */
	own.since = atomic_load(&bucket->last_number) << TID_BITS | TID_MASK;
	own.any_may_wake = interest->any_may_wake;
	own.object = interest->object;
}

static void raise_to(_Atomic uint64_t *value, uint64_t least)
{
	uint64_t found = atomic_load(value);

	while (found < least && !atomic_compare_exchange_weak(value, &found, least))
		;
}

/* The latest cause, if all that can have woken this thread came from one other. */
static uint64_t take_signal(struct cell *cell, uint32_t others)
{
	uint64_t latest = atomic_load(&cell->latest);
	uint64_t answered = atomic_load(&cell->answered);
	uint64_t spent = answered > own.since ? answered : own.since;
	bool is_certain = latest > spent && atomic_load(&cell->rival) <= spent;
	uint32_t pending = atomic_load(&cell->pending);
	uint32_t left;

	do
		left = pending > others ? others : pending - (pending > 0);
	while (!atomic_compare_exchange_weak(&cell->pending, &pending, left));
	if (!left)
		raise_to(&cell->answered, latest);
	return is_certain ? latest : 0;
}

uint64_t watch_end(bool was_woken)
{
	const void *object = own.object;
	struct bucket *bucket;
	uint64_t cause = 0;

	own.object = NULL;
	if (!object || own.generation != fork_generation())
		return 0;
	bucket = bucket_of(object);
	if (was_woken && own.any_may_wake)
		cause = take_signal(&bucket->cells[own.place],
				    watchers_in(atomic_load(&bucket->keys[own.place])) - 1);
	else if (was_woken)
		cause = atomic_load(&bucket->cells[own.place].latest);
	atomic_fetch_sub(count_of(object), 1);
	atomic_fetch_sub(&bucket->keys[own.place], 1);
	if (cause <= own.since || !(cause & TID_MASK) || (pid_t)(cause & TID_MASK) == identity_tid())
		return 0;
	return cause >> TID_BITS;
}

uint32_t watch_count(const void *object)
{
	struct bucket *bucket = bucket_of(object);
	uint32_t count = 0;

	for (size_t place = 0; place < CELLS; place++) {
		uint64_t key = atomic_load(&bucket->keys[place]);

		count += is_watching(key, object, false) ? watchers_in(key) : 0;
	}
	return count;
}

static bool concerns(const struct news *news, uint64_t key)
{
	return is_watching(key, news->object, false) ||
	       (news->to_readers && is_watching(key, news->object, true));
}

static bool repeats(const struct news *news, const struct cell *cell)
{
	return news->may_repeat && atomic_load(&cell->pending) &&
	       (pid_t)(atomic_load(&cell->latest) & TID_MASK) == news->tid;
}

uint64_t watch_take_number(const struct news *news)
{
	struct bucket *bucket = bucket_of(news->object);

	for (size_t place = 0; place < CELLS; place++)
		if (concerns(news, atomic_load(&bucket->keys[place])) &&
		    !repeats(news, &bucket->cells[place]))
			return atomic_fetch_add(&bucket->last_number, 1) + 1;
	return 0;
}

static void add_cause(struct cell *cell, uint64_t cause)
{
	uint64_t latest = atomic_load(&cell->latest);

	/* The rival first, so that take_signal() never sees the new cause without it. */
	do {
		if ((latest ^ cause) & TID_MASK)
			raise_to(&cell->rival, latest < cause ? latest : cause);
	} while (latest < cause && !atomic_compare_exchange_weak(&cell->latest, &latest, cause));
}

static void add_pending(struct cell *cell, uint32_t watchers, bool all)
{
	uint32_t pending = atomic_load(&cell->pending);

	while (pending < watchers &&
	       !atomic_compare_exchange_weak(&cell->pending, &pending, all ? watchers : pending + 1))
		;
}

void watch_tell(const struct news *news, uint64_t number)
{
	struct bucket *bucket = bucket_of(news->object);

	for (size_t place = 0; place < CELLS; place++) {
		uint64_t key = atomic_load(&bucket->keys[place]);
		struct cell *cell = &bucket->cells[place];

		if (!concerns(news, key))
			continue;
		add_pending(cell, watchers_in(key), news->wakes_all);
		add_cause(cell, number << TID_BITS | (uint64_t)news->tid);
		/* They are all woken for certain, so no later cause is theirs, however slow they are to
		 * return. */
		if ((news->wakes_all || watchers_in(key) == 1) &&
		    news->position > atomic_load(&cell->position))
			atomic_compare_exchange_strong(&bucket->keys[place], &key, CLOSED + watchers_in(key));
	}
}

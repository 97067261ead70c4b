/*
 * Runs the ON_READY rows. A library that came with the program is ready in our constructor, which runs after
 * its own. One that is loaded later is ready at the next dlsym() on a handle, as when Python asks an
 * extension for its PyInit_ function. That work is done under the loader's lock, so never on two threads.
 */
#include "preload/hook/ready.h"

#include "preload/hook/binding.h"
#include "preload/hook/calls.h"
#include "runtime/configure.h"
#include "runtime/fork.h"
#include "runtime/loader.h"

enum {
#define ON_READY(categories, provider, function) ROW_##function,
#include "preload/hook/each_row.h"
	ROW_COUNT
};

static struct {
	_Atomic uint64_t loads_seen;
	_Atomic unsigned awaited; /* the set of rows that are on, and have not run */
	unsigned running;         /* the row whose function has been called last */
} state TOUCHED_AT_LOAD;

static AT_LOAD __attribute__((unused)) void run_row(unsigned row, const char *provider,
						    void (*function)(const struct link_map *))
{
	uint32_t hash;

	if (!(atomic_load(&state.awaited) & 1U << row))
		return;
	hash = gnu_hash_of(provider);
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		if (bloom_admits(object_bloom_filter(map), hash) && binding_in(map, provider, NULL)) {
			atomic_fetch_and(&state.awaited, ~(1U << row));
			state.running = row;
			function(map);
			return;
		}
	}
}

static AT_LOAD void run_rows(void)
{
#define ON_READY(categories, provider, function) run_row(ROW_##function, provider, function);
#include "preload/hook/each_row.h"
}

AT_LOAD void ready_at_load(void)
{
	category_set on __attribute__((unused)) = configure_categories();
	unsigned awaited = 0;

#define ON_READY(categories, provider, function) awaited |= (unsigned)!!(on & (categories)) << ROW_##function;
#include "preload/hook/each_row.h"
	atomic_store(&state.awaited, awaited);
	run_rows();
}

void ready_postpone(void)
{
	atomic_fetch_or(&state.awaited, 1U << state.running);
}

static void catch_up(void)
{
	atomic_store(&state.loads_seen, loader_load_count());
	run_rows();
}

/* Inside the loader, as in a constructor, the newest objects may not be initialised yet. */
void ready_catch_up(void)
{
	KEEP_ERRNO();

	if (atomic_load(&state.awaited) && loader_load_count() != atomic_load(&state.loads_seen) &&
	    loader_lacks_this_thread() && fork_spared_loader())
		loader_run_inside(catch_up);
}

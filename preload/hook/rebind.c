/*
 * Has each object's slots rebound as it is loaded, before its constructors run. The hook is __gmon_start__,
 * which the start files of every object call if anyone defines it. The first call comes before any
 * constructor, and later work is done only under the loader's lock. So this never runs on two threads at
 * once.
 */
#include "preload/hook/rebind.h"

#include "preload/hook/binding.h"
#include "preload/hook/imports.h"
#include "runtime/configure.h"
#include "runtime/fork.h"
#include "runtime/loader.h"
#include "runtime/sanitizers.h"
#include "runtime/say.h"

#include <unistd.h>

static struct rebinding rebinding TOUCHED_AT_LOAD;
static struct {
	bool constructed;
	atomic_bool wants_retry;
	_Atomic uint64_t loads_seen;
	unsigned awaited; /* the set of APIs whose category is on. Each becomes active with its provider */
	uint32_t provider_hashes[SLOT_API_COUNT + 1];
} state TOUCHED_AT_LOAD;

static __attribute__((unused)) AT_LOAD bool provides(const struct link_map *map,
						     const struct bloom_filter *filter, enum slot_api api,
						     const char *provider)
{
	uint32_t *hash = &state.provider_hashes[api];

	*hash = *hash ?: gnu_hash_of(provider);
	return bloom_admits(filter, *hash) && binding_in(map, provider, NULL);
}

/* Most objects define none, which their Bloom filter says at little cost. */
static AT_LOAD void notice_providers(const struct link_map *map)
{
	const struct bloom_filter *filter __attribute__((unused)) = object_bloom_filter(map);

#define SLOTS(id, category, provider, rows)                                \
	if (state.awaited & ~rebinding.active & 1U << SLOTS_##id &&        \
	    (!*(provider) || provides(map, filter, SLOTS_##id, provider))) \
		rebinding.active |= 1U << SLOTS_##id;
#include "preload/hook/each_row.h"
}

static AT_LOAD void configure(void)
{
	category_set categories __attribute__((unused)) = configure_categories();

#define SLOTS(id, category, ...) state.awaited |= (unsigned)(categories >> (category)&1) << SLOTS_##id;
#include "preload/hook/each_row.h"
	/* What came with the program precedes the loader in the list. */
	for (const struct link_map *map = _r_debug.r_map;
	     map && (map == _r_debug.r_map || map->l_addr != _r_debug.r_ldbase); map = map->l_next)
		if (map->l_ld == _DYNAMIC)
			rebinding.own = map;
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		rebinding.last_linked = map;
}

static AT_LOAD int take_load_count(struct dl_phdr_info *object, size_t size, void *loads)
{
	*(uint64_t *)loads = object->dlpi_adds;
	return 1;
}

/* New objects are at the end of the list. To look at an old one again does no harm. */
static AT_LOAD const struct link_map *first_new_object(uint64_t loads)
{
	uint64_t seen = atomic_exchange(&state.loads_seen, loads);
	const struct link_map *map = rebinding.own;

	if (seen == loads)
		return NULL;
	while (map->l_next)
		map = map->l_next;
	while (++seen < loads && map->l_prev)
		map = map->l_prev;
	return map;
}

static AT_LOAD void rebind_up_to(uint64_t loads)
{
	bool are_linked = !atomic_load(&state.loads_seen);
	const struct link_map *first = first_new_object(loads);
	unsigned was_active = rebinding.active;

	for (const struct link_map *map = first; map && state.awaited != rebinding.active; map = map->l_next)
		notice_providers(map);
	/* An older object's lazy slots may lead to a provider that has come only now. */
	if (rebinding.active != was_active || rebinding.has_unbound) {
		first = _r_debug.r_map;
		rebinding.has_unbound = false;
	}
	for (const struct link_map *map = first; map; map = map->l_next)
		if (map != rebinding.own && (rebinding.active || (!are_linked && binding_is_deep(map))))
			imports_rebind(&rebinding, map);
	atomic_store(&state.wants_retry, rebinding.has_unbound && rebinding.active != was_active);
	if (atomic_load(&state.wants_retry))
		say_once("a library was loaded after code that calls it but is not linked to it; "
			 "those calls are recorded only after the next dlopen() or dlsym()");
}

/* Other preloads may not have started yet, so this calls as little of the C library as it can. */
static AT_LOAD NOINLINE void notice_loads(void)
{
	KEEP_ERRNO();
	bool is_first = !rebinding.last_linked;
	uint64_t loads = 0;

	if (is_first) {
		sanitizers_avoid();
		configure();
	}
	if (rebinding.own)
		dl_iterate_phdr(take_load_count, &loads);
	/* Start-up holds no lock, and a constructor may have started a thread that loads. That one will come
	 * here. */
	if (loads != atomic_load(&state.loads_seen) && (is_first || !loader_lacks_this_thread()))
		rebind_up_to(loads);
}

/* NOLINTNEXTLINE: the C library names it. */
__attribute__((visibility("default"), no_sanitize("address", "thread"))) AT_LOAD void __gmon_start__(void)
{
#ifdef LIBTRACE_SANITIZED
	/* The sanitizer's own start-up code calls it too, before it can check anything. */
	if (!state.constructed)
		return;
#endif
	/* Without it, the C library has not started yet. */
	if (state.constructed || environ)
		notice_loads();
}

AT_LOAD void rebind_at_load(void)
{
	state.constructed = true;
	notice_loads();
}

bool rebind_is_possible(void)
{
	return rebinding.own;
}

void rebind_in_program(_Atomic uintptr_t *place, const char *name, function entry)
{
	if (rebinding.own)
		imports_store(_r_debug.r_map, place, name, entry);
}

static void catch_up(void)
{
	rebind_up_to(loader_load_count());
}

/* Inside the loader, as in the resolver of an indirect function, the newest objects may not be relocated yet.
 */
void rebind_catch_up(void)
{
	KEEP_ERRNO();

	if (state.constructed && rebinding.own &&
	    (loader_load_count() != atomic_load(&state.loads_seen) || atomic_load(&state.wants_retry)) &&
	    loader_lacks_this_thread() && fork_spared_loader())
		loader_run_inside(catch_up);
}

#include "preload/hook/resolve.h"

#include "preload/hook/search.h"
#include "preload/record/producer.h"
#include "runtime/test_point.h"

#include <dlfcn.h>
#include <sys/mman.h>

enum {
	CALLER_LIMIT = 256
};

/* An object whose calls go to a library in its own scope. Both stay loaded, or this would go stale. */
struct caller {
	_Atomic uintptr_t start;
	_Atomic uintptr_t end;
	_Atomic(struct library *) libraries[CALL_COUNT];
};

_Atomic(struct library *) global_libraries[CALL_COUNT] TOUCHED_AT_LOAD;

static _Atomic(void *) caller_table;
static _Atomic size_t callers_claimed TOUCHED_AT_LOAD;
static _Atomic uint64_t absent_at_loads[CALL_COUNT];

/* Points at the table, and returns how many places in it are claimed. */
static size_t known_callers(struct caller **callers)
{
	/* Pairs with remember(): the table is mapped before a place is claimed. */
	size_t count = atomic_load(&callers_claimed);

	*callers = count ? atomic_load(&caller_table) : NULL;
	return count < CALLER_LIMIT ? count : CALLER_LIMIT;
}

static struct caller *caller_at(uintptr_t site)
{
	struct caller *callers;
	size_t count = known_callers(&callers);

	/* Pairs with remember(): a caller with an end has a start. */
	for (size_t i = 0; i < count; i++)
		if (site < atomic_load_explicit(&callers[i].end, memory_order_acquire) &&
		    site >= atomic_load_explicit(&callers[i].start, memory_order_relaxed))
			return &callers[i];
	return NULL;
}

/* Its stores pair with the loads in caller_at() and bound_for_caller(). */
static void remember(const struct object *object, enum call call, struct library *library)
{
	struct caller *caller = caller_at(object->start);

	if (!caller) {
		struct caller *callers = memory_map_once(&caller_table, CALLER_LIMIT * sizeof(*callers));
		size_t index;

		if (!callers || atomic_load(&callers_claimed) >= CALLER_LIMIT || !search_try_pin(object) ||
		    (index = atomic_fetch_add(&callers_claimed, 1)) >= CALLER_LIMIT)
			return;
		caller = &callers[index];
		TEST_POINT("look_up.caller_claimed");
		atomic_store_explicit(&caller->start, object->start, memory_order_relaxed);
		atomic_store_explicit(&caller->end, object->end, memory_order_release);
	}
	atomic_store_explicit(&caller->libraries[call], library, memory_order_release);
}

/* Callers that are already bound to a library of their own must not move to a global one that comes later. */
static bool any_caller_bound(struct api api)
{
	struct caller *callers;
	size_t count = known_callers(&callers);

	for (size_t i = 0; i < count; i++)
		for (enum call other = api.first_call; other < api.end_call; other++)
			if (atomic_load(&callers[i].libraries[other]))
				return true;
	return false;
}

/* An export has to forward even when the pool is full, so it then gets a slot outside it. */
static struct library *bind_function(enum call call, void *target)
{
	struct library *library = library_bind(call, (function)target, target);

	if (!library && (library = memory_map(sizeof(*library)))) {
		atomic_store(&library->channel, api_of(call).category);
		atomic_store(&library->functions[call], (function)target);
	}
	return library;
}

static struct library *bind_found(enum call call, const struct sought *found, const struct object *caller)
{
	bool serves_all = found->reach == REACH_NEXT && !any_caller_bound(api_of(call));
	struct library *library;

	/* A constructor may be waiting for this very thread, so the pinning is left to a later call. */
	if (found->came_with_caller && loader_is_busy())
		return bind_function(call, search_function(found));
	library = search_try_pin(&found->holder) ? bind_function(call, search_function(found)) : NULL;
	TEST_POINT("look_up.bound");
	/* Pairs with resolve_global(). */
	if (library && serves_all)
		atomic_store_explicit(&global_libraries[call], library, memory_order_release);
	else if (library && caller)
		remember(caller, call, library);
	return library;
}

/* `sought` is zeroed, with a place for each call. False if an object that cannot run yet was passed over. */
static bool seek_api(struct sought *sought, struct api api, const struct object *caller)
{
	bool complete;

	for (enum call call = api.first_call; call < api.end_call; call++)
		sought[call].name = call_name(call);
	complete =
		search_definitions(sought + api.first_call, (size_t)(api.end_call - api.first_call), caller);
	TEST_POINT("look_up.searched");
	return complete;
}

static struct library *bound_for_caller(enum call call, const void *site)
{
	struct caller *caller = caller_at((uintptr_t)site);

	/* Pairs with remember(). */
	return caller ? atomic_load_explicit(&caller->libraries[call], memory_order_acquire) : NULL;
}

/*
 * Binds a whole API at its first call. A later look-up could send a pop to another library than its push, and
 * would erase a message that the program has yet to fetch from dlerror().
 */
static NOINLINE struct library *look_up_api(enum call call, const void *site, uint64_t loads)
{
	struct object caller = search_caller(site);
	struct api api = api_of(call);
	struct library *library = NULL;
	struct sought *sought = memory_map(CALL_COUNT * sizeof(*sought)); /* it would not fit every stack */
	bool complete;

	if (!sought)
		return NULL;
	complete = seek_api(sought, api, &caller);
	if (sought[call].reach != REACH_NONE)
		library = bind_found(call, &sought[call], &caller);
	else if (complete)
		atomic_store(&absent_at_loads[call], loads);
	for (enum call other = api.first_call; library && other < api.end_call; other++)
		if (sought[other].reach > REACH_ANY && !resolve_global(other) &&
		    !bound_for_caller(other, site))
			bind_found(other, &sought[other], &caller);
	munmap(sought, CALL_COUNT * sizeof(*sought));
	return library;
}

/* A layered library's tail call to itself seems to come from our wrapper. Any address in it will serve. */
static const void *true_caller(const void *site)
{
	for (enum call call = 0; this_thread.serving && call < CALL_COUNT && address_is_ours(site); call++) {
		function known = atomic_load(&this_thread.serving->functions[call]);

		site = known ? (const void *)known : site;
	}
	return site;
}

static NOINLINE struct library *resolve_afresh(enum call call, const void *site)
{
	KEEP_ERRNO();
	uint64_t loads = loader_load_count();
	struct library *library =
		loads == atomic_load(&absent_at_loads[call]) ? NULL : look_up_api(call, site, loads);

	return library ? library : library_absent(call);
}

struct library *resolve_export(enum call call, const void *site)
{
	struct library *library;

	site = true_caller(site);
	library = bound_for_caller(call, site);
	return library ? library : resolve_afresh(call, site);
}

static NOINLINE void bind_linked(struct api api)
{
	struct sought sought[CALL_COUNT] = {0};

	if (any_caller_bound(api))
		return;
	seek_api(sought, api, NULL);
	for (enum call call = api.first_call; call < api.end_call; call++)
		if (sought[call].reach == REACH_NEXT)
			bind_found(call, &sought[call], NULL);
}

AT_LOAD void resolve_if_linked(enum call probe)
{
	if (may_be_defined_by_others(call_name(probe)) && libc_dlsym(RTLD_NEXT, call_name(probe)))
		bind_linked(api_of(probe));
}

#include "preload/hook/resolve.h"

#include "preload/record/producer.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

enum {
	CALLER_LIMIT = 256
};

/* An object whose calls go to a library in its own scope. Both stay loaded, or this would go stale. */
struct caller {
	_Atomic uintptr_t start;
	_Atomic uintptr_t end;
	_Atomic(struct library *) libraries[CALL_COUNT];
};

/* A query for the loaded object that holds `address` or, if that is 0, that comes after `skip` others. */
struct object {
	uintptr_t address;
	size_t skip;
	const char *path;
	uintptr_t start;
	uintptr_t end;
	bool follows_loader; /* those before it came with the program, and cannot be unloaded */
};

_Atomic(struct library *) global_libraries[CALL_COUNT] TOUCHED_AT_LOAD;

static struct caller callers[CALLER_LIMIT];
static _Atomic size_t caller_count TOUCHED_AT_LOAD;
static _Atomic unsigned long long absent_at_loads[CALL_COUNT];

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
	*(unsigned long long *)loads = info->dlpi_adds;
	return 1;
}

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct object *object = context;

	object->start = UINTPTR_MAX;
	object->end = 0;
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
	     segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		object->start = start < object->start ? start : object->start;
		object->end = start + segment->p_memsz > object->end ? start + segment->p_memsz : object->end;
	}
	object->path = info->dlpi_name;
	object->follows_loader |= !getauxval(AT_BASE) || info->dlpi_addr == getauxval(AT_BASE);
	return object->address ? object->address >= object->start && object->address < object->end
			       : !object->skip--;
}

static void pin_holder_of(const void *address)
{
	struct object object = {.address = (uintptr_t)address};

	if (dl_iterate_phdr(match_object, &object) && object.path[0] && object.follows_loader)
		dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}

/* Looks in an object and in what it depends on. */
static void *find_in(const char *path, enum call call)
{
	void *handle = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = handle ? libc_dlsym(handle, call_name(call)) : NULL;

	if (handle)
		dlclose(handle);
	return address_is_ours(found) ? NULL : found;
}

static void *find_anywhere(enum call call)
{
	void *found = NULL;

	for (size_t i = 0; !found; i++) {
		struct object object = {.skip = i};

		if (!dl_iterate_phdr(match_object, &object))
			break;
		found = find_in(object.path, call);
	}
	return found;
}

static struct caller *caller_at(uintptr_t site)
{
	size_t count = atomic_load_explicit(&caller_count, memory_order_relaxed);

	/* Pairs with remember(): a caller with an end has a start. */
	for (size_t i = 0; i < count && i < CALLER_LIMIT; i++)
		if (site < atomic_load_explicit(&callers[i].end, memory_order_acquire) &&
		    site >= atomic_load_explicit(&callers[i].start, memory_order_relaxed))
			return &callers[i];
	return NULL;
}

/* Its stores pair with the loads in caller_at() and bound_for_caller(). */
static void remember(const struct object *object, enum call call, struct library *library)
{
	struct caller *caller = caller_at(object->address);

	if (!caller) {
		size_t index = atomic_fetch_add(&caller_count, 1);

		if (index >= CALLER_LIMIT)
			return;
		pin_holder_of((const void *)object->address);
		caller = &callers[index];
		atomic_store_explicit(&caller->start, object->start, memory_order_relaxed);
		atomic_store_explicit(&caller->end, object->end, memory_order_release);
	}
	atomic_store_explicit(&caller->libraries[call], library, memory_order_release);
}

/* Callers that are already bound to a library of their own must not move to a global one that comes later. */
static bool any_caller_bound(struct api api)
{
	size_t count = atomic_load(&caller_count);

	for (size_t i = 0; i < count && i < CALLER_LIMIT; i++)
		for (enum call other = api.first_call; other < api.end_call; other++)
			if (atomic_load(&callers[i].libraries[other]))
				return true;
	return false;
}

/* An export has to forward even when the pool is full, so it then gets a slot outside it. */
static struct library *bind_pinned(enum call call, void *target)
{
	struct library *library = library_bind(call, (function)target, target);

	pin_holder_of(target);
	if (!library && (library = memory_map(sizeof(*library)))) {
		atomic_store(&library->channel, api_of(call).category);
		atomic_store(&library->functions[call], (function)target);
	}
	return library;
}

static struct library *look_up(enum call call, const void *site, bool anywhere)
{
	struct object caller = {.address = (uintptr_t)site};
	void *target = libc_dlsym(RTLD_NEXT, call_name(call));
	bool serves_all = target && !any_caller_bound(api_of(call));
	struct library *library;

	if (!dl_iterate_phdr(match_object, &caller))
		caller = (struct object){.address = caller.address,
					 .path = "",
					 .start = caller.address,
					 .end = caller.address + 1};
	if (!target)
		target = find_in(caller.path, call);
	if (!target && anywhere)
		target = find_anywhere(call);
	library = target ? bind_pinned(call, target) : NULL;
	/* Pairs with resolve_global(). */
	if (library && serves_all)
		atomic_store_explicit(&global_libraries[call], library, memory_order_release);
	else if (library)
		remember(&caller, call, library);
	dlerror();
	return library;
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
static struct library *look_up_api(enum call call, const void *site)
{
	struct library *library = look_up(call, site, true);
	struct api api = api_of(call);

	for (enum call other = api.first_call; library && other < api.end_call; other++)
		if (!resolve_global(other) && !bound_for_caller(other, site))
			look_up(other, site, false);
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
	struct library *library = NULL;
	unsigned long long loads = 0;
	KEEP_ERRNO();

	/* The loader may call the program's allocator, and that may call us. */
	if (this_thread.resolving)
		return library_absent(call);
	this_thread.resolving = true;
	dl_iterate_phdr(count_loads, &loads);
	if (loads != atomic_load(&absent_at_loads[call]) && !(library = look_up_api(call, site)))
		atomic_store(&absent_at_loads[call], loads);
	this_thread.resolving = false;
	return library ? library : library_absent(call);
}

struct library *resolve_export(enum call call, const void *site)
{
	struct library *library;

	site = true_caller(site);
	library = bound_for_caller(call, site);
	return library ? library : resolve_afresh(call, site);
}

static AT_LOAD void *find_next(enum call call)
{
	return may_be_defined_by_others(call_name(call)) ? libc_dlsym(RTLD_NEXT, call_name(call)) : NULL;
}

AT_LOAD void resolve_if_linked(enum call probe)
{
	struct api api = api_of(probe);

	if (!find_next(probe) || any_caller_bound(api))
		return;
	for (enum call call = api.first_call; call < api.end_call; call++) {
		void *target = find_next(call);

		/* Pairs with resolve_global(). */
		if (target)
			atomic_store_explicit(&global_libraries[call], bind_pinned(call, target),
					      memory_order_release);
	}
}

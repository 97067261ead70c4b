#include "preload/hook/search.h"

#include "common/buffer.h"
#include "format/ring.h"
#include "runtime/fork.h"
#include "runtime/test_point.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct search {
	struct sought *sought;
	size_t count;
	const struct link_map *root; /* whose dlopen() brought the caller */
	size_t own_place;            /* of libtrace.so in the global scope, once the walk has come to it */
	bool complete;
};

NOINLINE struct object search_caller(const void *site)
{
	struct loader_walk walk = {0};

	if (loader_walk_to(&walk, site))
		return walk.object;
	return (struct object){.start = (uintptr_t)site, .end = (uintptr_t)site + 1, .lasting = true};
}

/* A root precedes all that it brings, so the first scope that has the caller is the one. */
static NOINLINE const struct link_map *root_of(const struct object *caller)
{
	struct loader_walk walk = {0};

	while (caller && !caller->lasting && loader_next(&walk))
		if (!walk.object.lasting && loader_place_in_scope(walk.object.map, caller) != NOT_IN_SCOPE)
			return walk.object.map;
	return NULL;
}

static void rank(const struct search *search, struct sought *found)
{
	size_t global = loader_place_in_scope(_r_debug.r_map, &found->holder);
	size_t local = search->root ? loader_place_in_scope(search->root, &found->holder) : NOT_IN_SCOPE;

	found->came_with_caller = local != NOT_IN_SCOPE;
	if (global != NOT_IN_SCOPE && global >= search->own_place) {
		found->reach = REACH_NEXT;
		found->place = global;
	} else {
		found->reach = found->came_with_caller ? REACH_CALLER : REACH_ANY;
		found->place = local;
	}
}

static void search_object(struct search *search, const struct loader_walk *walk)
{
	struct symbol_tables tables;
	ElfW(Sym) symbol;

	if (!object_read_tables(&walk->object, &walk->segments, &tables))
		return;
	for (struct sought *best = search->sought; best < search->sought + search->count; best++) {
		struct sought found = {.name = best->name, .holder = walk->object};

		if (!object_find_symbol(&tables, best->name, &symbol))
			continue;
		found.address = walk->object.bias + symbol.st_value;
		found.indirect = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
		rank(search, &found);
		if (found.reach == REACH_ANY && !loader_has_relocated((const void *)found.address))
			search->complete = false;
		else if (found.reach > best->reach ||
			 (found.reach == best->reach && found.place < best->place))
			*best = found;
	}
}

static NOINLINE void search_objects(struct search *search)
{
	struct loader_walk walk = {0};

	while (loader_next(&walk)) {
		if (walk.object.dynamic == (uintptr_t)_DYNAMIC)
			search->own_place = loader_place_in_scope(_r_debug.r_map, &walk.object);
		else if (walk.object.map != _r_debug.r_map)
			search_object(search, &walk);
	}
}

bool search_definitions(struct sought *sought, size_t count, const struct object *caller)
{
	struct search search = {sought, count, root_of(caller), NOT_IN_SCOPE, true};

	search_objects(&search);
	return search.complete;
}

/* The name may by now be another copy's. */
static bool try_open(const struct object *object, const char *path)
{
	const struct link_map *opened = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

	if (opened == object->map && opened->l_addr == object->bias)
		return true;
	if (opened)
		dlclose((void *)opened);
	dlerror();
	return false;
}

bool search_try_pin(const struct object *object)
{
	/* The generation in which this thread entered the loader for us, or 0. */
	static THREAD_LOCAL uint32_t pinning;
	bool pinned;
	char *path;

	if (object->lasting || !fork_spared_loader() || (pinning && pinning != fork_generation()))
		return true;
	/* The loader may call the program's allocator, and that may call us. */
	if (pinning || !(path = memory_map(PATH_BYTES)))
		return false;
	pinning = fork_generation();
	TEST_POINT("look_up.pinning");
	pinned = object_read_text(object, path, object->name, PATH_BYTES) &&
		 (!fork_spared_loader() || try_open(object, path));
	pinning = 0;
	munmap(path, PATH_BYTES);
	return pinned;
}

void *search_function(const struct sought *sought)
{
	return sought->indirect ? ((void *(*)(unsigned long))sought->address)(getauxval(AT_HWCAP))
				: (void *)sought->address;
}

void *search_next(const char *name)
{
	struct sought sought = {.name = name};
	KEEP_ERRNO();

	search_definitions(&sought, 1, NULL);
	if (sought.reach != REACH_NEXT)
		return NULL;
	search_try_pin(&sought.holder);
	return search_function(&sought);
}

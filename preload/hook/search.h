/* Finds functions in the loaded objects as dlsym() would, but without the loader's locks. Any thread. */
#pragma once

#include "runtime/loader.h"

/* Nearer ones come later. */
enum reach {
	REACH_NONE,
	REACH_ANY,    /* in some loaded object */
	REACH_CALLER, /* in the caller's own scope */
	REACH_NEXT,   /* in the global scope, after libtrace.so */
};

struct sought {
	const char *name;
	/* The nearest definition. */
	enum reach reach;
	size_t place; /* in its scope */
	struct object holder;
	uintptr_t address;
	bool indirect;
	bool came_with_caller; /* and so stays while the caller runs */
};

/* The object that holds `site`. For code in none, one that holds only that. */
struct object search_caller(const void *site);
/*
 * Fills in all but the names; `caller` may be NULL. False if it passed over a definition that is still being
 * loaded, so that a later search may find more.
 */
bool search_definitions(struct sought *sought, size_t count, const struct object *caller);
/* Keeps an object loaded for good, unless a fork has left the loader unusable. False if it is not to be used.
 */
bool search_try_pin(const struct object *object);
/* Of a definition whose holder is pinned. */
void *search_function(const struct sought *sought);

/* As dlsym(RTLD_NEXT, name) would answer. Keeps errno. */
void *search_next(const char *name);

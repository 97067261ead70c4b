/*
 * Finds the library that a call to one of our exports would have reached without us, on the calling thread.
 *
 * That is the next global definition, which then serves every caller. Failing that, it is the one in the
 * caller's own scope, as for a plug-in opened with RTLD_LOCAL, and is remembered for that caller alone.
 * Failing that, it is any loaded one. If there is none, we search again only once another library loads.
 * Only to keep a library or a plug-in loaded do we call the loader.
 */
#pragma once

#include "preload/hook/library.h"

extern _Atomic(struct library *) global_libraries[CALL_COUNT] __attribute__((visibility("hidden")));

/* The library that serves every caller, once it is known. */
static inline struct library *resolve_global(enum call call)
{
	/* Pairs with bind_found(): the library's function is bound. */
	return atomic_load_explicit(&global_libraries[call], memory_order_acquire);
}

/* Never NULL. Keeps errno. */
struct library *resolve_export(enum call call, const void *site);
/* At load: if a linked library defines `probe`, binds that API, so that its calls need no look-up later. */
void resolve_if_linked(enum call probe);
/* In defined.c. False only if no loaded object but ours defines the symbol. */
bool may_be_defined_by_others(const char *name);

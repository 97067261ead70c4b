/* Finds the library that a call to one of our exports would have reached without us. */
#pragma once

#include "preload/hook/library.h"

extern _Atomic(struct library *) global_libraries[CALL_COUNT] __attribute__((visibility("hidden")));

/* The library that serves every caller, once it is known. */
static inline struct library *resolve_global(enum call call)
{
	/* Pairs with the stores in resolve.c: the library's function is bound. */
	return atomic_load_explicit(&global_libraries[call], memory_order_acquire);
}

/* Never NULL. Keeps errno. */
struct library *resolve_export(enum call call, const void *site);
/* Binds the libraries that the program is linked to, so that its calls need no look-up later. */
void resolve_linked_libraries(void);

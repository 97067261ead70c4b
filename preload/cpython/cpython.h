/* The process's CPython, for the APIs that live in it. Its functions are looked up, never linked. */
#pragma once

#include "abi/cpython.h"

#include <stdbool.h>

struct link_map;

/* Filled in by cpython_find(), and constant afterwards. */
extern struct cpython {
#define X(name, result, parameters) result(*name) parameters; /* NOLINT: a declaration takes no brackets */
	CPYTHON_FUNCTIONS(X)
#undef X
#define X(name) py_object *name;
	CPYTHON_OBJECTS(X)
#undef X
	const struct link_map *object; /* that holds the interpreter */
	int minor;                     /* of the version: 12 for 3.12 */
} py __attribute__((visibility("hidden")));

/*
 * False if the process has no CPython 3 with all of those symbols. The caller holds the GIL or the loader's
 * lock, or is our constructor. It calls nothing that needs the interpreter to have started.
 */
bool cpython_find(void);
/* For what only some versions have. NULL if this one does not. */
void *cpython_symbol(const char *name);

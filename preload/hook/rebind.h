/* Rebinds the slots of the objects that have been loaded; slots.h tells to what. */
#pragma once

#include "preload/hook/library.h"

/* For our constructor, after which every object's start-up code calls us. */
void rebind_at_load(void);
/* For an ON_LOAD row that has found a slot of the program's by itself. It does nothing if we came by
 * dlopen(). */
void rebind_in_program(_Atomic uintptr_t *place, const char *name, function entry);
/*
 * For a thread that is about to look a symbol up on a handle. It finds the objects whose start-up code has
 * not called us: those without start files, and all in a program that was built with -pg, which has the hook
 * itself.
 */
void rebind_catch_up(void);
/* False if we came by dlopen(), so that no slot is ever rebound. */
bool rebind_is_possible(void);

/* Garbage collections, as ranges. With the GIL. False leaves an exception set. */
#pragma once

#include "abi/cpython.h"

#include <stdbool.h>

/* `bootstrap` is the module _frozen_importlib. */
bool gc_try_watch(py_object *bootstrap);
/* For a module `gc` that has just been made: gives it the program's list of callbacks in place of ours. */
bool gc_try_hide(py_object *module);
/* If LOADED_LATE. It does nothing unless they are watched. */
void gc_stop(void);

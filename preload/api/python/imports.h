/* Imports, as ranges. */
#pragma once

#include "abi/cpython.h"

#include <stdbool.h>

/* With the GIL. `bootstrap` is the module _frozen_importlib. False leaves an exception set. */
bool imports_try_watch(py_object *bootstrap);
/* If LOADED_LATE. It does nothing unless they are watched. */
void imports_stop(void);

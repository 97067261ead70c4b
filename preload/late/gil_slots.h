#pragma once

#include <stdbool.h>

/* With the GIL, after cpython_find(). False if the interpreter's slots cannot be found. */
bool gil_slots_try_rebind(void);

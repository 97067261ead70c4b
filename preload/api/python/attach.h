/* Getting into the process's main interpreter. */
#pragma once

#include "common/categories.h"

/*
 * Attaches those of `python` and `python_runtime` that are in the set, each once in an interpreter's life.
 * The caller holds the GIL, and may be anywhere in the program. An exception that is set stays so.
 */
void python_attach(category_set categories);
/* If LOADED_LATE, as a capture ends: leaves the interpreter at its full speed. The caller holds the GIL. */
void python_detach(void);

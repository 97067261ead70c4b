/*
 * Python 3.11 calls a __getitem__ inline once `a[i]` has run a few times, and forgets to look for a frame
 * hook there. It cannot do so if the function's version, a number for the interpreter's caches, needs more
 * than 16 bits. So we give it such a one. All of these are for 3.11 alone, and need the GIL.
 */
#pragma once

#include "preload/cpython/cpython.h"

/* As we attach. It sees to the classes that there are. */
void subscripts_prepare(void);
/* For the names that a class's body has just defined. It keeps the exception. */
void subscripts_expose_among(py_object *members);
/* For any function of two arguments, since a class may be given it later. */
void subscripts_expose(py_object *function);

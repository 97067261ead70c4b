/*
 * Early releases of Python 3.11 call a __getitem__ inline once `a[i]` has run a few times, and forget to look
 * for a frame hook there. They cannot do so if the function's version, a number for the interpreter's caches,
 * needs more than 16 bits. So we use up the smaller ones.
 */
#pragma once

/* For 3.11 alone, with the GIL, once the hook is set. */
void subscripts_expose(void);

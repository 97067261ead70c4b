/* Arrays on the heap that grow an element at a time. */
#pragma once

#include <stddef.h>

/* Both take the address of the array's pointer, and return it, or NULL if there is no memory. */
void *array_grow(void *array, size_t count, size_t element_size);
void *array_resize(void *array, size_t count, size_t element_size);

/* Makes room for one more element. */
#define ARRAY_GROW(array, count) array_grow((void *)&(array), (count), sizeof(*(array)))

/* For qsort(): negative if `a` comes before `b`, and 0 if they are equal. */
#define ORDER(a, b) ((a) < (b) ? -1 : (a) > (b))

/* Arrays on the heap that grow an element at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Makes room for one more element. False if there is no memory. */
#define ARRAY_GROW(array, count) array_grow((void *)&(array), (count), sizeof(*(array)))
bool array_grow(void *array, size_t count, size_t element_size);

/* For qsort(): negative if `a` comes before `b`, and 0 if they are equal. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

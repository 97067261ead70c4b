#include "analysis/util/array.h"

#include <stdlib.h>
#include <string.h>

void *array_resize(void *array, size_t count, size_t element_size)
{
	void *elements;

	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, count, element_size);
	return elements ? memcpy(array, &elements, sizeof(elements)) : NULL;
}

void *array_grow(void *array, size_t count, size_t element_size)
{
	/* The capacity is the count's next power of two. */
	return count & (count - 1) ? array : array_resize(array, count ? 2 * count : 1, element_size);
}

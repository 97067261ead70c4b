#include "analysis/util/array.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *array, size_t count, size_t element_size)
{
	void *elements;

	/* The capacity is the count's next power of two. */
	if (count & (count - 1))
		return true;
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, count ? 2 * count : 1, element_size);
	if (elements)
		memcpy(array, &elements, sizeof(elements));
	return elements;
}

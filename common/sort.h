/* Sorting in a traced process, where qsort() would call the program's allocator. */
#pragma once

#include "common/basics.h"

/* Defines `name(items, count)`, a Shell sort. `is_after(one, other)` takes two pointers. */
#define DEFINE_SORT(name, type, is_after)                                                                   \
	static void name(__typeof__(type) *items, size_t count)                                             \
	{                                                                                                   \
		for (size_t stride = count; stride > 1;) {                                                  \
			stride = stride < 5 ? 1 : (5 * stride - 1) / 11;                                    \
			for (size_t i = stride; i < count; i++) {                                           \
				__typeof__(type) moved = items[i];                                          \
				size_t at = i;                                                              \
                                                                                                            \
				for (; at >= stride && is_after(&items[at - stride], &moved); at -= stride) \
					items[at] = items[at - stride];                                     \
				items[at] = moved;                                                          \
			}                                                                                   \
		}                                                                                           \
	}

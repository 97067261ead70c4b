/*
 * Whether the program's memory can be read. Untraced, nothing looks at a payload or its schema, so a program
 * may have run for years with a wrong one. The kernel is asked once about a page, so that events stay cheap.
 */
#include "preload/api/nvtx/nvtx.h"
#include "runtime/system.h"

#include <stdatomic.h>

enum {
	PIECE_BYTES = 4096, /* divides every page size */
	REMEMBERED = 256
};

static bool piece_is_readable(uintptr_t piece)
{
	static _Atomic uintptr_t known[REMEMBERED];
	_Atomic uintptr_t *place = &known[piece / PIECE_BYTES % REMEMBERED];

	if (atomic_load_explicit(place, memory_order_relaxed) == piece)
		return piece;
	KEEP_ERRNO();
	if (!address_is_readable(piece))
		return false;
	atomic_store_explicit(place, piece, memory_order_relaxed);
	return true;
}

bool nvtx_try_read(void *out, uintptr_t address, size_t size)
{
	if (address + size < address || !piece_is_readable(address / PIECE_BYTES * PIECE_BYTES) ||
	    !piece_is_readable((address + size - 1) / PIECE_BYTES * PIECE_BYTES))
		return false;
	memcpy(out, (const void *)address, size);
	return true;
}

size_t nvtx_text_length(uintptr_t address, size_t unit, size_t limit)
{
	size_t length = 0;

	for (uint32_t point = 0; length < limit; length++, address += unit) {
		if (unit == 1 && length && address % PIECE_BYTES)
			point = *(const uint8_t *)address;
		else if (!nvtx_try_read(&point, address, unit))
			return SIZE_MAX;
		if (!point)
			break;
	}
	return length;
}

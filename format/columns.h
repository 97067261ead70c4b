/* Writing to a chunk's columns. columns_reserve() makes room beforehand, so nothing else checks for it. */
#pragma once

#include "format/encoder.h"

/* It may store one byte too many: that spares a branch which the sizes of real gaps make hard to predict. */
static ALWAYS_INLINE uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	bool two_bytes;

	while (__builtin_expect(value >= 0x4000, 0)) {
		*out++ = (uint8_t)(value | 0x80);
		value >>= 7;
	}
	two_bytes = value >= 0x80;
	out[0] = (uint8_t)(value | (unsigned)two_bytes << 7);
	out[1] = (uint8_t)(value >> 7);
	return out + 1 + two_bytes;
}

static ALWAYS_INLINE uint8_t *column_end(const struct encoder *encoder, enum column which)
{
	return encoder->columns[which].bytes + encoder->columns[which].size;
}

static ALWAYS_INLINE void column_set_end(struct encoder *encoder, enum column which, const uint8_t *end)
{
	encoder->columns[which].size = (size_t)(end - encoder->columns[which].bytes);
}

static inline void put(struct encoder *encoder, enum column which, uint64_t value)
{
	column_set_end(encoder, which, put_varint(column_end(encoder, which), value));
}

static inline void put_sized(struct encoder *encoder, enum column which, const void *bytes, size_t size)
{
	put(encoder, which, size);
	if (size)
		memcpy(column_end(encoder, which), bytes, size);
	encoder->columns[which].size += size;
}

/* Makes room for all that `record_bytes` of records can add. */
int columns_reserve(struct encoder *encoder, size_t record_bytes);

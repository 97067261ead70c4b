#include "analysis/export/protobuf.h"

#include "analysis/util/memory.h"

#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	VARINT_MAX = 10
};

/* Returns the end of the message, after which `size` bytes are free. */
static uint8_t *reserve(struct protobuf *message, size_t size)
{
	if (message->size + size >= message->capacity) {
		message->capacity = 2 * (message->size + size + VARINT_MAX);
		message->bytes = allocated(realloc(message->bytes, message->capacity));
	}
	return message->bytes + message->size;
}

static size_t encode_varint(uint8_t *to, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		to[size++] = (uint8_t)(value | 0x80);
	to[size] = (uint8_t)value;
	return size + 1;
}

static void append_varint(struct protobuf *message, uint64_t value)
{
	message->size += encode_varint(reserve(message, VARINT_MAX), value);
}

void protobuf_append(struct protobuf *message, const void *bytes, size_t size)
{
	if (size)
		memcpy(reserve(message, size), bytes, size);
	message->size += size;
}

void protobuf_varint(struct protobuf *message, unsigned field, uint64_t value)
{
	append_varint(message, field << 3 | WIRE_VARINT);
	append_varint(message, value);
}

void protobuf_double(struct protobuf *message, unsigned field, double value)
{
	append_varint(message, field << 3 | WIRE_FIXED64);
	protobuf_append(message, &value, sizeof(value));
}

void protobuf_string(struct protobuf *message, unsigned field, const char *text)
{
	size_t size = strlen(text);

	append_varint(message, field << 3 | WIRE_BYTES);
	append_varint(message, size);
	protobuf_append(message, text, size);
}

/* Leaves one byte for the length, which nearly always is enough. */
size_t protobuf_open(struct protobuf *message, unsigned field)
{
	append_varint(message, field << 3 | WIRE_BYTES);
	append_varint(message, 0);
	return message->size;
}

void protobuf_close(struct protobuf *message, size_t start)
{
	uint8_t length[VARINT_MAX];
	size_t size = message->size - start;
	size_t extra = encode_varint(length, size) - 1;

	if (extra) {
		reserve(message, extra);
		memmove(message->bytes + start + extra, message->bytes + start, size);
		message->size += extra;
	}
	memcpy(message->bytes + start - 1, length, extra + 1);
}

#include "common/utf8.h"

#include "common/basics.h"

#include <stdlib.h>

/* How many bytes at `in` belong together, and whether they are a whole character. */
static size_t measure(const uint8_t *in, size_t left, bool *valid)
{
	size_t wanted = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;
	uint8_t low = in[0] == 0xe0 ? 0xa0 : in[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = in[0] == 0xed ? 0x9f : in[0] == 0xf4 ? 0x8f : 0xbf;
	size_t size = 1;

	*valid = false;
	if (in[0] < 0xc2 || in[0] > 0xf4)
		return 1;
	for (; size < wanted && size < left && in[size] >= low && in[size] <= high; size++) {
		low = 0x80;
		high = 0xbf;
	}
	*valid = size == wanted;
	return size;
}

/* Whether each byte is from 1 to 127. */
static bool is_plain_ascii(uint64_t bytes)
{
	return !((bytes | (bytes - 0x0101010101010101ULL)) & 0x8080808080808080ULL);
}

size_t utf8_repair(char *out, const void *text, size_t size)
{
	const uint8_t *in = text;
	char *at = out;

	for (size_t i = 0; i < size;) {
		size_t length;
		bool valid;

		if (size - i >= 8 && is_plain_ascii(load_word(in + i))) {
			at = mempcpy(at, in + i, 8);
			i += 8;
			continue;
		}
		if (in[i] && in[i] < 0x80) {
			*at++ = (char)in[i++];
			continue;
		}
		length = measure(in + i, size - i, &valid);
		at = valid ? mempcpy(at, in + i, length) : mempcpy(at, "\xef\xbf\xbd", 3);
		i += length;
	}
	*at = '\0';
	return (size_t)(at - out);
}

char *utf8_duplicate(const void *text, size_t size)
{
	char *copy = malloc(3 * size + 1);

	if (copy)
		utf8_repair(copy, text, size);
	return copy;
}

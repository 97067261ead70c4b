/* A program's text stays text, wherever it goes. All of these take valid UTF-8, as the reader gives it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Returns the size of the character at `text`. */
static inline size_t next_character(const char *text, unsigned *code)
{
	unsigned char lead = (unsigned char)*text;
	size_t size = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	size_t i = 1;

	*code = size == 1 ? lead : lead & (0x7fU >> size);
	for (; i < size && text[i]; i++)
		*code = *code << 6 | (text[i] & 0x3f);
	return i;
}

/* C0 and C1 controls, line separators, what reverses the direction of text, and non-characters. */
static inline bool is_control(unsigned code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* As \n or \x1b. Returns its size. */
size_t spell_control(char spelling[8], unsigned code);

/*
 * Writes the text with its control characters spelt out, and returns the columns that it takes. `out` may be
 * NULL. A format's `special` may write an ASCII character in its own way, and then returns true.
 */
size_t put_visible(FILE *out, const char *text, bool (*special)(FILE *out, const char *at));
size_t put_terminal(FILE *out, const char *text);
/* In single quotes, as one word of a shell. The caller frees it. */
char *shell_quoted(const char *text);

#include "analysis/util/visible.h"

#include "analysis/util/memory.h"

#include <string.h>
#include <wchar.h>

size_t spell_control(char spelling[8], unsigned code)
{
	if (code == '\n' || code == '\t' || code == '\r')
		return (size_t)snprintf(spelling, 8, "\\%c", code == '\n' ? 'n' : code == '\t' ? 't' : 'r');
	return (size_t)snprintf(spelling, 8, code < 0x100 ? "\\x%02x" : "\\u%04x", code & 0xffff);
}

size_t put_visible(FILE *out, const char *text, bool (*special)(FILE *, const char *))
{
	size_t columns = 0;

	for (size_t size; *text; text += size) {
		char spelling[8];
		unsigned code;

		size = next_character(text, &code);
		if (special && code < 0x80 && special(out, text))
			continue;
		if (is_control(code)) {
			columns += spell_control(spelling, code);
			if (out)
				fputs_unlocked(spelling, out);
			continue;
		}
		columns += code < 0x80 || wcwidth((wchar_t)code) < 0 ? 1 : (size_t)wcwidth((wchar_t)code);
		for (size_t i = 0; out && i < size; i++)
			putc_unlocked(text[i], out);
	}
	return columns;
}

size_t put_terminal(FILE *out, const char *text)
{
	return put_visible(out, text, NULL);
}

char *shell_quoted(const char *text)
{
	char *word = allocate(4 * strlen(text) + sizeof("''"), 1);
	char *at = stpcpy(word, "'");

	for (; *text; text++)
		at = *text == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, text, 1);
	*at = '\'';
	return word;
}

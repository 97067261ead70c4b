#include "analysis/render/escape.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>

/* Returns the size of the character at `text`. */
static size_t next_character(const char *text, unsigned *code)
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
static bool is_control(unsigned code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static size_t spell_control(char spelling[8], unsigned code)
{
	if (code == '\n' || code == '\t' || code == '\r')
		return (size_t)snprintf(spelling, 8, "\\%c", code == '\n' ? 'n' : code == '\t' ? 't' : 'r');
	return (size_t)snprintf(spelling, 8, code < 0x100 ? "\\x%02x" : "\\u%04x", code & 0xffff);
}

/* `special` may write an ASCII character in its own way, and then returns true. */
static size_t put_visible(FILE *out, const char *text, bool (*special)(FILE *, const char *))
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

void put_json_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	for (size_t size; *text; text += size) {
		unsigned code;

		size = next_character(text, &code);
		if (is_control(code)) {
			fprintf(out, "\\u%04x", code);
			continue;
		}
		if (code == '"' || code == '\\')
			putc_unlocked('\\', out);
		for (size_t i = 0; i < size; i++)
			putc_unlocked(text[i], out);
	}
	putc_unlocked('"', out);
}

static bool csv_special(FILE *out, const char *at)
{
	if (*at != '"' && *at != '\n')
		return false;
	fputs_unlocked(*at == '"' ? "\"\"" : "\n", out);
	return true;
}

void put_csv_field(FILE *out, const char *text)
{
	const char *first = text + strspn(text, " \n");
	bool quoted = strpbrk(text, "\",;\n");

	if (quoted)
		putc_unlocked('"', out);
	if (*first && strchr("=+-@", *first))
		putc_unlocked('\'', out);
	put_visible(out, text, csv_special);
	if (quoted)
		putc_unlocked('"', out);
}

static bool is_alphanumeric(char c)
{
	return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool markdown_special(FILE *out, const char *at)
{
	/* An underscore before a letter or digit cannot close emphasis, so names keep theirs. */
	if (*at == '<' || *at == '>' || *at == '&')
		fputs_unlocked(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
	else if (strchr("\\`*[]|~$!#@", *at) || (*at == '_' && !is_alphanumeric(at[1])) ||
		 !strncmp(at, "://", 3))
		fprintf(out, "\\%c", *at);
	else
		return false;
	return true;
}

void put_markdown(FILE *out, const char *text)
{
	put_visible(out, text, markdown_special);
}

static bool html_special(FILE *out, const char *at)
{
	return strchr("<>&\"'", *at) && fprintf(out, "&#%d;", *at);
}

void put_html(FILE *out, const char *text)
{
	put_visible(out, text, html_special);
}

void put_script_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	for (size_t size; *text; text += size) {
		char spelling[8];
		unsigned code;

		size = next_character(text, &code);
		if (is_control(code)) {
			spell_control(spelling, code);
			fprintf(out, "\\%s", spelling);
		} else if (code == '"' || code == '\\' || code == '<') {
			fprintf(out, "\\u%04x", code);
		} else {
			fwrite_unlocked(text, 1, size, out);
		}
	}
	putc_unlocked('"', out);
}

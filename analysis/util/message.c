#include "analysis/util/message.h"

#include "analysis/util/visible.h"
#include "common/utf8.h"

#include <stdatomic.h>
#include <string.h>

#define ERASE_LINE "\r\033[K"

void say_in_passing(const char *text)
{
	static atomic_bool shown;

	if (text)
		fprintf(stderr, ERASE_LINE "tracectl: %s\r", text);
	if (atomic_exchange(&shown, text != NULL) && !text)
		fputs(ERASE_LINE, stderr);
}

/* It allocates nothing, since it also says that memory has run out. */
static void say(const char *kind, const char *format, va_list args)
{
	char raw[4096];
	char message[3 * sizeof(raw)];

	vsnprintf(raw, sizeof(raw), format, args);
	utf8_repair(message, raw, strlen(raw));
	say_in_passing(NULL);
	fprintf(stderr, "tracectl: %s", kind);
	put_terminal(stderr, message);
	fputc('\n', stderr);
}

void warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("warning: ", format, args);
	va_end(args);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
}

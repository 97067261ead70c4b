#include "analysis/util/message.h"

#include "analysis/reader/internal.h"
#include "analysis/render/escape.h"
#include "analysis/render/progress.h"

#include <stdarg.h>
#include <stdlib.h>

static void say(const char *kind, const char *format, va_list args)
{
	char raw[4096];
	char message[3 * sizeof(raw)];

	vsnprintf(raw, sizeof(raw), format, args);
	utf8_repair(message, raw, strlen(raw));
	progress_erase();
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

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	exit(STATUS_UNUSABLE);
}

static void *present(void *memory)
{
	if (!memory)
		fail("out of memory");
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return present(calloc(count ? count : 1, size));
}

char *text_copy(const char *text)
{
	return present(strdup(text));
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return present(text);
}

void *array_append(void *array, size_t *count, size_t element_size)
{
	char *elements;

	if (!array_grow(array, *count, element_size))
		fail("out of memory");
	memcpy(&elements, array, sizeof(elements));
	return memset(elements + (*count)++ * element_size, 0, element_size);
}

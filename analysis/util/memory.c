#include "analysis/util/memory.h"

#include "common/utf8.h"

#include <string.h>

void (*on_out_of_memory)(void) = abort;

void *allocated(void *memory)
{
	if (memory)
		return memory;
	on_out_of_memory();
	__builtin_unreachable();
}

void *allocate(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size));
}

char *text_copy(const char *text)
{
	return allocated(strdup(text));
}

char *text_repaired(const char *text)
{
	return allocated(utf8_duplicate(text, strlen(text)));
}

char *text_vformat(const char *format, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return text;
}

FILE *text_stream_open(struct text_stream *stream)
{
	return stream->out = allocated(open_memstream(&stream->text, &stream->size));
}

char *text_stream_close(struct text_stream *stream)
{
	return allocated(fclose(stream->out) ? NULL : stream->text);
}

void *array_append(void *array, size_t *count, size_t element_size)
{
	char *elements;

	allocated(array_grow(array, *count, element_size));
	memcpy(&elements, array, sizeof(elements));
	return memset(elements + (*count)++ * element_size, 0, element_size);
}

void free_variable(void *pointer)
{
	void *memory;

	memcpy(&memory, pointer, sizeof(memory));
	free(memory);
}

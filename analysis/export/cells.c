#include "analysis/export/cells.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdlib.h>

const char *args_text_of(struct args_text *buffer, const struct libtrace_event *event)
{
	struct libtrace_args arg;

	libtrace_args_begin(&arg, event);
	if (!libtrace_args_next(&arg))
		return NULL;
	buffer->stream = buffer->stream ?: open_memstream(&buffer->text, &buffer->size);
	if (!buffer->stream || fseek(buffer->stream, 0, SEEK_SET))
		fail("out of memory");
	putc_unlocked('{', buffer->stream);
	put_json_args(buffer->stream, event);
	putc_unlocked('}', buffer->stream);
	putc_unlocked('\0', buffer->stream);
	if (fflush(buffer->stream) || ferror(buffer->stream))
		fail("out of memory");
	return buffer->text;
}

void args_text_free(struct args_text *buffer)
{
	if (buffer->stream)
		fclose(buffer->stream);
	free(buffer->text);
}

bool is_counter_value(const struct libtrace_args *arg, double *value)
{
	return arg->type != LIBTRACE_ARG_BOOL && arg_as_number(arg, value);
}

#include "analysis/export/arg_text.h"

void json_arg(struct json *json, const char *key, const struct libtrace_args *arg)
{
	if (arg->type == LIBTRACE_ARG_STRING)
		json_text(json, key, arg->text);
	else if (arg->type == LIBTRACE_ARG_SIGNED)
		json_integer(json, key, arg->value.i);
	else if (arg->type == LIBTRACE_ARG_DOUBLE)
		json_real(json, key, arg->value.d);
	else if (arg->type == LIBTRACE_ARG_POINTER)
		json_text(json, key, arg_literal(arg).text);
	else
		json_literal(json, key, arg_literal(arg).text);
}

void json_open_args(struct json *json, const char *key, const struct libtrace_event *event)
{
	struct libtrace_args arg;

	json_open(json, key, '{');
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);)
		json_arg(json, arg.key, &arg);
}

const char *args_text_of(struct text_stream *buffer, const struct libtrace_event *event)
{
	struct libtrace_args arg;
	struct json json;

	libtrace_args_begin(&arg, event);
	if (!libtrace_args_next(&arg))
		return NULL;
	json = (struct json){.out = buffer->out ?: text_stream_open(buffer)};
	fseek(json.out, 0, SEEK_SET);
	json_open_args(&json, NULL, event);
	json_close(&json, '}');
	putc_unlocked('\0', json.out);
	return allocated(fflush(json.out) || ferror(json.out) ? NULL : buffer->text);
}

void args_text_free(struct text_stream *buffer)
{
	if (buffer->out)
		free(text_stream_close(buffer));
}

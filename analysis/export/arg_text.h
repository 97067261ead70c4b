/* An event's arguments as JSON, which is how `dump` and most exports give them. */
#pragma once

#include "analysis/model/events.h"
#include "analysis/render/json.h"

void json_arg(struct json *json, const char *key, const struct libtrace_args *arg);
/* Opens an object, and leaves it open for more members. */
void json_open_args(struct json *json, const char *key, const struct libtrace_event *event);

/* The object as a text, valid until the next call; NULL if there are none. Zero `buffer` to begin. */
const char *args_text_of(struct text_stream *buffer, const struct libtrace_event *event);
void args_text_free(struct text_stream *buffer);

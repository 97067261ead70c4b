/* An event's facts as the exports put them in cells and on tracks. */
#pragma once

#include "analysis/model/time_order.h"

#include <stdio.h>

/* Zero it to begin. */
struct args_text {
	FILE *stream;
	char *text;
	size_t size;
};

/* The arguments as a JSON object, valid until the next call; NULL if there are none. */
const char *args_text_of(struct args_text *buffer, const struct libtrace_event *event);
void args_text_free(struct args_text *buffer);

/* False for the strings and flags that a counter's sample may carry. */
bool is_counter_value(const struct libtrace_args *arg, double *value);

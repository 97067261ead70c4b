/* What events and processes mean, beyond their fields. */
#pragma once

#include "libtrace/reader.h"

/* Its duration is partial. */
#define RANGE_UNFINISHED (LIBTRACE_OPEN | LIBTRACE_CUT)
/* Statistics leave it out. */
#define RANGE_UNCOUNTED (RANGE_UNFINISHED | LIBTRACE_FORWARDED)

bool is_inference(const struct libtrace_event *event);
bool is_backend_event(const struct libtrace_event *event);
/* An integer or boolean argument; 0 if it is absent. */
uint64_t integer_arg(const struct libtrace_event *event, const char *key);
/* False for the strings and flags that a counter's event may carry. */
bool is_counter_value(const struct libtrace_args *arg, double *value);

/* The command on one line, which the caller frees. */
char *process_command_line(const struct libtrace_process *process);
/* Of all the reader's processes. */
uint64_t records_in(const struct libtrace_reader *reader);

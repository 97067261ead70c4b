/* What events and processes mean, beyond their fields. */
#pragma once

#include "analysis/util/units.h"
#include "libtrace/reader.h"

/* Its duration is partial. */
#define RANGE_UNFINISHED (LIBTRACE_OPEN | LIBTRACE_CUT)
/* Statistics leave it out. */
#define RANGE_UNCOUNTED (RANGE_UNFINISHED | LIBTRACE_FORWARDED)

/* An async range takes no thread's time, and that of a forwarded call is in its parent's self time. */
static inline int64_t range_self_ns(const struct libtrace_event *range)
{
	return range->flags & (LIBTRACE_ASYNC | LIBTRACE_FORWARDED) ? 0 : range->self_ns;
}

/* "range", "mark" or "counter". */
const char *event_type_name(const struct libtrace_event *event);
bool is_inference(const struct libtrace_event *event);
bool is_backend_event(const struct libtrace_event *event);
/* Whether a jump left the range unseen, so that its duration is an upper bound. */
bool ended_late(const struct libtrace_event *range);
/* An integer or boolean argument; 0 if it is absent. */
uint64_t integer_arg(const struct libtrace_event *event, const char *key);
/* A number, an address or a flag, without quotes. */
struct short_text arg_literal(const struct libtrace_args *arg);
/* False for the strings and flags that a counter's event may carry. */
bool is_counter_value(const struct libtrace_args *arg, double *value);

/* How a command ended, as in "exited with status 1", which the caller frees. NULL if it ended well. */
char *bad_ending(int signal, int exit_code);
/* The command on one line, which the caller frees. */
char *process_command_line(const struct libtrace_process *process);
/* Of all the reader's processes. */
uint64_t records_in(const struct libtrace_reader *reader);

/* What events and processes mean, beyond their fields. */
#pragma once

#include "analysis/reader/for_model.h"
#include "analysis/util/units.h"
#include "common/categories.h"
#include "libtrace/reader.h"

/* Its duration is partial. */
#define RANGE_UNFINISHED (LIBTRACE_OPEN | LIBTRACE_CUT)
/* Statistics leave it out. */
#define RANGE_UNCOUNTED (RANGE_UNFINISHED | LIBTRACE_FORWARDED)

uint64_t polls_in(const struct libtrace_event *fold);

/* How many calls a range stands for. Folded polls weigh as that many calls of their mean length. */
static inline uint64_t range_calls(const struct libtrace_event *range)
{
	return range->flags & LIBTRACE_FOLDED ? polls_in(range) : 1;
}

/*
 * The events of runtimes such as MPI, which nobody put in the program. They only add rows: where a name fits
 * one of the program's own too, it means that one.
 */
#define CATEGORIES_OF_RUNTIMES (CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME + 1) - CATEGORY_BIT(CATEGORY_MPI))

/* A set of one. */
category_set category_named(const char *name);

static inline bool is_runtime_category(const char *name)
{
	return category_named(name) & CATEGORIES_OF_RUNTIMES;
}

/* "range", "mark" or "counter". */
const char *event_type_name(const struct libtrace_event *event);
/* The start of the name as it was recorded: before --group, and empty if its site names it. */
struct short_text recorded_name(const struct libtrace_event *event);
bool is_inference(const struct libtrace_event *event);
bool is_backend_event(const struct libtrace_event *event);
/* Whether a jump left the range unseen, so that its duration is an upper bound. */
bool ended_late(const struct libtrace_event *range);
/* Of a range that is LIBTRACE_CROSSING, as the reader hands it over: how many later ones stay open. */
size_t range_count_crossed(const struct libtrace_event *range);
bool range_crosses_namesake(const struct libtrace_event *range);

/* It ended while a later one of its row stayed open, so they are no recursion: their thread served both. */
static inline bool range_took_turns(const struct libtrace_event *range)
{
	return range->flags & LIBTRACE_CROSSING && range_crosses_namesake(range);
}

#define TURNS_ADVICE "libtrace.range follows tasks, so hold that across an await"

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

/*
 * What tracectl says on stderr: a line at a time, made safe for a terminal.
 *
 * A function of the tool that can fail returns 0, or -1 once it has said why, as in `return fail(...)`. Its
 * callers pass the -1 on in silence, and main() turns it into the exit status.
 */
#pragma once

#include "analysis/util/memory.h"

void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define fail(...) (complain(__VA_ARGS__), -1)

/* A line that the next message replaces. NULL erases it. */
void say_in_passing(const char *text);

/* The tracer's few lines on stderr. */
#pragma once

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Only a process's first fault is said: one cause, such as a full disk, has many effects. */
void say_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The text for a negative errno, without `strerror`, which may allocate. */
const char *fault_text(int error);

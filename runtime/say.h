/* The tracer's few lines on stderr. Any thread. */
#pragma once

#include "common/basics.h"
#include "runtime/fork.h"

enum {
	SAID_LINE_BYTES = 1024
};

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Only a process's first fault is said: one cause, such as a full disk, has many effects. */
#define say_fault(...) (atomic_exchange(&epoch_page.fault_said, true) ? (void)0 : say(__VA_ARGS__))
/* For a limit that the program may meet at every call. Each libtrace.capture() is told anew. */
#if LOADED_LATE
#define say_once(...)                                                                               \
	({                                                                                          \
		static _Atomic uint32_t said_in;                                                    \
		uint32_t generation_ = fork_generation();                                           \
		atomic_exchange(&said_in, generation_) == generation_ ? (void)0 : say(__VA_ARGS__); \
	})
#else
#define say_once(...)                                                      \
	({                                                                 \
		static atomic_bool said;                                   \
		atomic_exchange(&said, true) ? (void)0 : say(__VA_ARGS__); \
	})
#endif
/* The text for a negative errno, without `strerror`, which may allocate. */
const char *fault_text(int error);

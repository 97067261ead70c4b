/*
 * The real libraries that calls are forwarded to. Any thread may bind one, and none takes a lock.
 *
 * Two libraries in a process may export the same names, so each takes a slot in a fixed pool, which holds its
 * functions and its channel. A wrapper is handed the slot: by the export, which looks it up (resolve.h), or
 * by one of the slot's own thunks, which the program was given in place of the real function.
 */
#pragma once

#include "preload/hook/calls.h"

#include <stdatomic.h>

enum {
	LIBRARY_LIMIT = 32
};

typedef void (*function)(void);

struct library {
	_Atomic uint8_t channel;
	_Atomic(function) functions[CALL_COUNT];
};

extern struct library libraries[LIBRARY_LIMIT] __attribute__((visibility("hidden")));

#define REAL(library, symbol)                                                            \
	((symbol##_function *)atomic_load_explicit(&(library)->functions[CALL_##symbol], \
						   memory_order_relaxed))

static inline uint8_t library_channel(const struct library *library)
{
	return atomic_load_explicit(&library->channel, memory_order_relaxed);
}

const char *call_name(enum call call);
/* Among the APIs that are reached by handle; else CALL_COUNT. */
enum call call_named(const char *name);

bool address_is_ours(const void *address);
/* The channel, in this category, of the library that holds `address`. */
uint8_t library_channel_at(const void *address, enum category category);
/* The slot that forwards `call` to `target`, for the library that holds `owner`. NULL if the pool is full. */
struct library *library_bind(enum call call, function target, const void *owner);
/* Stands in where no real library is loaded. */
struct library *library_absent(enum call call);
/* What to hand to the program in place of `target`. Only for an API that is reached by handle. */
function library_intercept(enum call call, function target, const void *owner);

/* In dlsym.c: the C library's own, past every hook. RTLD_NEXT means the next after libtrace.so. */
void *libc_dlsym(void *handle, const char *name);
/* In ways_in.c. */
function call_export(enum call call);
function call_thunk(enum call call, const struct library *library);
/* In defaults.c: what the call does when there is nothing behind it. */
function call_absent(enum call call);

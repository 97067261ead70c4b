/* The libraries that we forward to. Each has a slot in a fixed pool, and each slot its own thunks. */
#pragma once

#include "abi/omnitrace.h"
#include "common/categories.h"
#include "preload/hook/calls.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum {
	LIBRARY_LIMIT = 32
};

typedef void (*function)(void);

struct library {
	_Atomic uint8_t channel;
	_Atomic(function) functions[CALL_COUNT];
};

extern struct library libraries[LIBRARY_LIMIT] __attribute__((visibility("hidden")));

/* clang-format off */
#define WORDS_0(each)
#define WORDS_1(each) each(0)
#define WORDS_2(each) WORDS_1(each) each(1)
#define WORDS_3(each) WORDS_2(each) each(2)
#define WORDS_4(each) WORDS_3(each) each(3)
#define WORDS_5(each) WORDS_4(each) each(4)
#define WORDS_6(each) WORDS_5(each) each(5)
#define WORDS_7(each) WORDS_6(each) each(6)
#define WORDS_8(each) WORDS_7(each) each(7)
#define WORDS_9(each) WORDS_8(each) each(8)
#define PARAMETER_THEN(n) word word##n,
#define ARGUMENT_THEN(n) word##n,
#define THEN_PARAMETER(n) , word word##n
#define DROP_FIRST(first, ...) __VA_ARGS__
#define EXPAND_DROP_FIRST(...) DROP_FIRST(__VA_ARGS__)
#define PARAMETERS_0 void
#define PARAMETERS_OF(count) EXPAND_DROP_FIRST(void WORDS_##count(THEN_PARAMETER))
#define PARAMETERS_1 PARAMETERS_OF(1)
#define PARAMETERS_2 PARAMETERS_OF(2)
#define PARAMETERS_3 PARAMETERS_OF(3)
#define PARAMETERS_4 PARAMETERS_OF(4)
#define PARAMETERS_5 PARAMETERS_OF(5)
#define PARAMETERS_6 PARAMETERS_OF(6)
#define PARAMETERS_7 PARAMETERS_OF(7)
#define PARAMETERS_9 PARAMETERS_OF(9)
#define WORDS_TABLE(each) each(0) each##_TABLE each(1)
#define PARAMETER_THEN_TABLE struct omnitrace_callbacks table,
#define ARGUMENT_THEN_TABLE table,
#define PARAMETERS_TABLE word word0, struct omnitrace_callbacks table, word word1

/* A wrapper takes the call's own words, then the library to forward to and the caller's address. */
#define X(category, symbol, words, ...) \
	typedef word (*symbol##_type)(PARAMETERS_##words); \
	word wrap_##symbol(WORDS_##words(PARAMETER_THEN) struct library *, const void *);
CALL_TABLE(X, )
#undef X
/* clang-format on */

#define REAL(library, symbol) \
	((symbol##_type)atomic_load_explicit(&(library)->functions[CALL_##symbol], memory_order_relaxed))

static inline uint8_t library_channel(const struct library *library)
{
	return atomic_load_explicit(&library->channel, memory_order_relaxed);
}

const char *call_name(enum call call);
enum category call_category(enum call call);
/* CALL_COUNT if the name is not one of ours. */
enum call call_named(const char *name);

bool address_is_ours(const void *address);
/* The slot that forwards `call` to `target`, for the library that holds `owner`. NULL if the pool is full. */
struct library *library_bind(enum call call, function target, const void *owner);
/* Stands in where no real library is loaded. */
struct library *library_absent(enum call call);
/* What to hand to the program in place of `target`. */
function library_intercept(enum call call, function target, const void *owner);

/* In thunks.c. */
function thunk_for(const struct library *library, enum call call);
function export_of(enum call call);
/* In each API's file: what the call does when there is nothing behind it. */
function roctx_absent(enum call call);
function onnxifi_absent(enum call call);
word omnitrace_absent(void);

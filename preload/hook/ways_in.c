/*
 * The ways into a wrapper, on the program's threads: an export for each call and, if its API is reached by
 * handle, a thunk for each library slot. A thunk's address is all that tells which library the program means.
 * Thunks are compiled, because only the compiler knows where a signature leaves room for the slot.
 */
#include "preload/hook/resolve.h"

/* The look-up is kept apart, so that the export needs no stack frame. */
#define CALL(symbol, type, parameters, ...)                                                               \
	static NOINLINE __typeof__(type) resolve_##symbol(PARAMETERS_THEN(parameters, const void *site_)) \
	{                                                                                                 \
		return wrap_##symbol(                                                                     \
			ARGUMENTS_THEN(parameters, resolve_export(CALL_##symbol, site_), site_));         \
	}                                                                                                 \
	__attribute__((visibility("default"))) __typeof__(type) symbol(PARAMETERS(parameters))            \
	{                                                                                                 \
		struct library *library_ = resolve_global(CALL_##symbol);                                 \
		return LIKELY(library_) ? wrap_##symbol(ARGUMENTS_THEN(parameters, library_, CALLER))     \
					: resolve_##symbol(ARGUMENTS_THEN(parameters, CALLER));           \
	}
#include "preload/hook/each_row.h"

/* Switches here, because a table of pointers would cost every process a relocation for each. */
function call_export(enum call call)
{
	switch (call) {
#define CALL(symbol, ...)   \
	case CALL_##symbol: \
		return (function)(symbol);
#include "preload/hook/each_row.h"
	default:
		return NULL;
	}
}

/* clang-format off */
#define FOR_EIGHT(each, tens, ...) \
	each(tens##0, __VA_ARGS__) each(tens##1, __VA_ARGS__) each(tens##2, __VA_ARGS__) each(tens##3, __VA_ARGS__) \
	each(tens##4, __VA_ARGS__) each(tens##5, __VA_ARGS__) each(tens##6, __VA_ARGS__) each(tens##7, __VA_ARGS__)
#define FOR_SLOTS(each, ...) \
	FOR_EIGHT(each, 00, __VA_ARGS__) FOR_EIGHT(each, 01, __VA_ARGS__) \
	FOR_EIGHT(each, 02, __VA_ARGS__) FOR_EIGHT(each, 03, __VA_ARGS__)
/* clang-format on */

_Static_assert(LIBRARY_LIMIT == 040, "FOR_SLOTS counts them, in octal");

#define DEFINE_THUNK(slot, symbol, type, parameters)                                        \
	static __typeof__(type) thunk_##slot##_##symbol(PARAMETERS(parameters))             \
	{                                                                                   \
		return wrap_##symbol(ARGUMENTS_THEN(parameters, &libraries[slot], CALLER)); \
	}
#define CHOOSE_THUNK(slot, symbol)                  \
	case CALL_##symbol *LIBRARY_LIMIT + (slot): \
		return (function)thunk_##slot##_##symbol;

#define API(id, name, category, route, ...) IF_BY_HANDLE_##route(__VA_ARGS__)
#define CALL(symbol, type, parameters, ...) FOR_SLOTS(DEFINE_THUNK, symbol, type, parameters)
#include "preload/hook/each_row.h"

function call_thunk(enum call call, const struct library *library)
{
	switch (call * LIBRARY_LIMIT + (library - libraries)) {
#define API(id, name, category, route, ...) IF_BY_HANDLE_##route(__VA_ARGS__)
#define CALL(symbol, ...) FOR_SLOTS(CHOOSE_THUNK, symbol)
#include "preload/hook/each_row.h"
	default:
		return NULL;
	}
}

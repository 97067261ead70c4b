/*
 * What the descriptors declare. An API describes itself once, as API(id, name, category, route, rows). Its
 * exports, thunks, default wrappers and entry in `tracectl inspect` all expand from that. The rows are:
 *
 * CALL(symbol, result type, parameters, recorded, absent): a function of the API's library that we intercept.
 *   - `parameters` is (void), or (type, name)(type, name) and so on. There is no `...`, and no name `result`.
 *   - `recorded` is plain(arguments) for a range named after the symbol. The arguments, such as
 *     arg_signed("status", result), are evaluated after the call and may use the parameters and `result`.
 *     layered(arguments) is the same for ROUTE_LAYERED. With `wrapped`, the folder defines wrap_SYMBOL.
 *   - `absent` is the answer if no such library is loaded: an expression, or nothing for void.
 * PROBE(symbol): a program that starts with this call defined has the API's calls bound as it loads.
 * SLOTS(id, category, provider, rows): calls that we do not export, but rebind in each object while the
 * category is on and some object defines the symbol `provider`, a string that is empty for the C library.
 *   slots.h tells of `rows`. Of two APIs that are on and name one call, the first in apis.h gets its slots.
 * INNER_SLOTS: the same for calls that the API's own library makes, and that are no sign of a user of it.
 * EXPORT(symbol, result type, parameters): a function that the API's folder defines and the library exports.
 * ON_LOAD(function): runs in every process as it loads.
 * ON_READY(categories, provider, function): if any of that set of categories is on, runs once, when an object
 *   that defines the symbol `provider` has been loaded and initialised. ready.c tells when that is noticed.
 * ON_LOOK_UP(category, name, function): while the category is on, a dlsym() on a handle that finds `name`
 *   gives what `function` makes of it. A look-up that finds nothing stays as it is.
 * SIGN(kind, text, shown_as, traced): how `tracectl inspect` knows a user of the API, other than by its
 * calls.
 *
 * A descriptor has no include guard, since it is read many times. Whatever it includes needs one.
 */
#pragma once

#include "common/api_catalog.h"
#include "common/basics.h"
#include "common/categories.h"

/*
 * A row's parameters as a declaration, or as the arguments of a call; the _THEN forms append more. Two macros
 * take turns to consume one (type, name) each, and the name of the one left over is pasted into an empty one.
 */
#define PARAMETERS(list) END_TURNS(DECLARE_FIRST list)
#define PARAMETERS_THEN(list, ...) DROP_FIRST(END_TURNS(DECLARE_ODD list), __VA_ARGS__)
#define ARGUMENTS(list) DROP_FIRST(END_TURNS(NAME_ODD list))
#define ARGUMENTS_THEN(list, ...) DROP_FIRST(END_TURNS(NAME_ODD list), __VA_ARGS__)

#define DECLARE_FIRST(type, ...) __typeof__(type) __VA_ARGS__ DECLARE_EVEN
#define DECLARE_ODD(type, ...) __VA_OPT__(, __typeof__(type) __VA_ARGS__) DECLARE_EVEN
#define DECLARE_EVEN(type, name) , __typeof__(type) name DECLARE_ODD
#define NAME_ODD(type, ...) __VA_OPT__(, __VA_ARGS__) NAME_EVEN
#define NAME_EVEN(type, name) , name NAME_ODD
#define DECLARE_ODD_END
#define DECLARE_EVEN_END
#define NAME_ODD_END
#define NAME_EVEN_END
#define END_TURNS(...) PASTE_END(__VA_ARGS__)
#define PASTE_END(...) __VA_ARGS__##_END
#define DROP_FIRST(...) ALL_BUT_FIRST(__VA_ARGS__)
#define ALL_BUT_FIRST(first, ...) __VA_ARGS__

/* Keeps an API's rows only if its route takes thunks. */
#define IF_BY_HANDLE_ROUTE_OWN(...)
#define IF_BY_HANDLE_ROUTE_SLOT(...)
#define IF_BY_HANDLE_ROUTE_LINK(...)
#define IF_BY_HANDLE_ROUTE_HANDLE(...) __VA_ARGS__
#define IF_BY_HANDLE_ROUTE_LAYERED(...) __VA_ARGS__

/* The API dictates a function's parameters, so most leave some unused. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A call's value, or 0 if it is void, which no variable can hold. */
#define VALUE_OF(type, call) __builtin_choose_expr(__builtin_types_compatible_p(type, void), (call, 0), call)

#define CALLER __builtin_return_address(0)

struct library;
struct link_map;

/* A wrapper takes the call's own parameters, then the library to forward to and the caller's address. */
#define CALL(symbol, type, parameters, ...)                                   \
	typedef __typeof__(type) symbol##_function(PARAMETERS(parameters));   \
	__attribute__((visibility("hidden"))) __typeof__(type) wrap_##symbol( \
		PARAMETERS_THEN(parameters, struct library *, const void *));
#define EXPORT(symbol, type, parameters) \
	__attribute__((visibility("default"))) __typeof__(type) symbol(PARAMETERS(parameters));
#define ON_LOOK_UP(category, name, function) void *function(void *found);
#define ON_LOAD(function) void function(void);
#define ON_READY(categories, provider, function) void function(const struct link_map *object);
#include "preload/hook/each_row.h"

/* Each API's calls are numbered in one stretch. BEFORE_ and LAST_ step back, so that no number is skipped. */
enum call {
#define API(id, name, category, route, ...)                                      \
	FIRST_OF_##id, BEFORE_##id = FIRST_OF_##id - 1, __VA_ARGS__ END_OF_##id, \
		       LAST_OF_##id = END_OF_##id - 1,
#define CALL(symbol, ...) CALL_##symbol,
#include "preload/hook/each_row.h"
	CALL_COUNT
};

enum api_id {
#define API(id, ...) API_##id,
#include "preload/hook/each_row.h"
	API_COUNT
};

struct api {
	uint8_t id;
	uint8_t category;
	uint8_t route;
	int16_t first_call;
	int16_t end_call;
};

static inline struct api api_of(enum call call)
{
#define API(id, name, category, route, ...) \
	if (call < END_OF_##id)             \
		return (struct api){API_##id, category, route, FIRST_OF_##id, END_OF_##id};
#include "preload/hook/each_row.h"
	return (struct api){0};
}

/* The descriptors as data. This file is part of tracectl, not of the library. */
#include "preload/hook/calls.h"

const struct known_api known_apis[] = {
#define API(id, name, category, route, ...) \
	{name, category, route, (const struct api_sign[]){__VA_ARGS__{0}}},
#define CALL(symbol, ...) {SIGN_CALL, #symbol, NULL, true},
#define SLOT_SIGN(symbol, ...) {SIGN_CALL, #symbol, NULL, true},
#define SLOTS(id, category, provider, rows) rows(SLOT_SIGN)
#define INNER_SLOTS(...)
#define SIGN(...) {__VA_ARGS__},
#include "preload/hook/each_row.h"
	{0}};

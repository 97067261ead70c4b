/* The ways in: an export for each call, and a thunk for each call of each library slot. */
#include "preload/hook/resolve.h"

#define CALLER __builtin_return_address(0)

/* clang-format off */
#define DEFINE_EXPORT(category, symbol, words, ...) \
	static __attribute__((noinline)) word resolve_##symbol(WORDS_##words(PARAMETER_THEN) const void *site) \
	{ \
		return wrap_##symbol(WORDS_##words(ARGUMENT_THEN) resolve_export(CALL_##symbol, site), site); \
	} \
	__attribute__((visibility("default"))) word symbol(PARAMETERS_##words); \
	word symbol(PARAMETERS_##words) \
	{ \
		struct library *library = resolve_global(CALL_##symbol); \
		return __builtin_expect(!!library, 1) ? wrap_##symbol(WORDS_##words(ARGUMENT_THEN) library, CALLER) \
						      : resolve_##symbol(WORDS_##words(ARGUMENT_THEN) CALLER); \
	}

#define DEFINE_THUNK(category, symbol, words, slot) \
	static word thunk_##slot##_##symbol(PARAMETERS_##words) \
	{ \
		return wrap_##symbol(WORDS_##words(ARGUMENT_THEN) &libraries[slot], CALLER); \
	}

#define CHOOSE_THUNK(category, symbol, words, slot) \
	case (slot) * CALL_COUNT + CALL_##symbol: \
		return (function)thunk_##slot##_##symbol;

#define FOR_SLOTS(each, a, b, c, d, e, f, g, h) \
	CALL_TABLE(each, a) CALL_TABLE(each, b) CALL_TABLE(each, c) CALL_TABLE(each, d) \
	CALL_TABLE(each, e) CALL_TABLE(each, f) CALL_TABLE(each, g) CALL_TABLE(each, h)
#define FOR_ALL_SLOTS(each) \
	FOR_SLOTS(each, 0, 1, 2, 3, 4, 5, 6, 7) FOR_SLOTS(each, 8, 9, 10, 11, 12, 13, 14, 15) \
	FOR_SLOTS(each, 16, 17, 18, 19, 20, 21, 22, 23) FOR_SLOTS(each, 24, 25, 26, 27, 28, 29, 30, 31)

_Static_assert(LIBRARY_LIMIT == 32, "FOR_ALL_SLOTS lists them");

CALL_TABLE(DEFINE_EXPORT, )
FOR_ALL_SLOTS(DEFINE_THUNK)

/* A switch, because a table of pointers would cost every process a relocation for each thunk. */
function thunk_for(const struct library *library, enum call call)
{
	switch ((library - libraries) * CALL_COUNT + call) {
	FOR_ALL_SLOTS(CHOOSE_THUNK)
	default:
		return NULL;
	}
}

function export_of(enum call call)
{
	switch (call) {
#define X(category, symbol, words, ...) case CALL_##symbol: return (function)(symbol);
	CALL_TABLE(X, )
#undef X
	default:
		return NULL;
	}
}
/* clang-format on */

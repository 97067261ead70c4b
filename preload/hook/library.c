#include "preload/hook/library.h"

#include "common/at_load.h"
#include "preload/record/channels.h"
#include "runtime/say.h"

#include <dlfcn.h>
#include <string.h>

struct library libraries[LIBRARY_LIMIT];

static _Atomic uint64_t library_keys[LIBRARY_LIMIT] TOUCHED_AT_LOAD;
static struct library absent_libraries[CATEGORY_COUNT];

/* Arrays, not pointers: every process pays for a relocation, whether it is traced or not. */
static const struct {
	char name[47];
	uint8_t category;
} calls[CALL_COUNT] = {
#define X(category, symbol, words, ...) {#symbol, CATEGORY_##category},
	CALL_TABLE(X, )
#undef X
};

AT_LOAD const char *call_name(enum call call)
{
	return calls[call].name;
}

enum category call_category(enum call call)
{
	return calls[call].category;
}

enum call call_named(const char *name)
{
	/* The compiler merges the first tests, so most names are turned away after a letter or two. */
#define X(category, symbol, words, ...)                                                \
	if (name[0] == #symbol[0] && name[1] == #symbol[1] && name[2] == #symbol[2] && \
	    !strcmp(name, #symbol))                                                    \
		return CALL_##symbol;
	CALL_TABLE(X, )
#undef X
	return CALL_COUNT;
}

bool address_is_ours(const void *address)
{
	/* NOLINTNEXTLINE: the linker names them. */
	extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
		_etext[] __attribute__((visibility("hidden")));

	return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

static const char *path_holding(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

/* A function that is no longer in its library is left from before a reload. */
static bool may_rebind(function bound, function target)
{
	return !bound || bound == target ||
	       strcmp(path_holding((void *)bound), path_holding((void *)target)) != 0;
}

struct library *library_bind(enum call call, function target, const void *owner)
{
	const char *path = path_holding(owner);
	const char *slash = strrchr(path, '/');

	/* A library that has two functions for one call, such as an export and an extension, takes two slots.
	 */
	for (uint64_t variant = 0;; variant++) {
		size_t slot = claim_slot(library_keys, LIBRARY_LIMIT,
					 hash_text(path, variant << 8 | call_category(call)));
		struct library *library = &libraries[slot];
		function bound;

		if (slot == LIBRARY_LIMIT)
			return NULL;
		atomic_store(&library->channel,
			     channel_for(call_category(call), path, slash ? slash + 1 : path));
		bound = atomic_load(&library->functions[call]);
		if (may_rebind(bound, target) &&
		    (atomic_compare_exchange_strong(&library->functions[call], &bound, target) ||
		     bound == target))
			return library;
	}
}

static function absent_function(enum call call)
{
	switch (call_category(call)) {
	case CATEGORY_ROCTX:
		return roctx_absent(call);
	case CATEGORY_USER:
		return (function)omnitrace_absent;
	default:
		return onnxifi_absent(call);
	}
}

struct library *library_absent(enum call call)
{
	enum category category = call_category(call);
	struct library *library = &absent_libraries[category];

	if (!atomic_load(&library->functions[call])) {
		atomic_store(&library->channel, (uint8_t)category);
		atomic_store(&library->functions[call], absent_function(call));
	}
	return library;
}

function library_intercept(enum call call, function target, const void *owner)
{
	struct library *library = library_bind(call, target, owner);

	if (library)
		return thunk_for(library, call);
	say_fault("more than %d traced libraries are in use; calls to %s are not recorded", LIBRARY_LIMIT,
		  path_holding(owner));
	return target;
}

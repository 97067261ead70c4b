#include "preload/hook/library.h"

#include "preload/record/channels.h"
#include "runtime/loader.h"
#include "runtime/say.h"

struct library libraries[LIBRARY_LIMIT];

static _Atomic uint64_t library_keys[LIBRARY_LIMIT] TOUCHED_AT_LOAD;
static struct library absent_libraries[API_COUNT];

union longest_name {
#define CALL(symbol, ...) char symbol[sizeof(#symbol)];
#include "preload/hook/each_row.h"
};

AT_LOAD const char *call_name(enum call call)
{
	/* Arrays, not pointers: every process pays for a relocation, whether it is traced or not. */
	static const char names[CALL_COUNT][sizeof(union longest_name)] = {
#define CALL(symbol, ...) #symbol,
#include "preload/hook/each_row.h"
	};

	return names[call];
}

enum call call_named(const char *name)
{
	/* The compiler merges the first tests, so most names are turned away after a letter or two. */
#define API(id, shown, category, route, ...) IF_BY_HANDLE_##route(__VA_ARGS__)
#define CALL(symbol, ...)                                                              \
	if (name[0] == #symbol[0] && name[1] == #symbol[1] && name[2] == #symbol[2] && \
	    !strcmp(name, #symbol))                                                    \
		return CALL_##symbol;
#include "preload/hook/each_row.h"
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
	const struct link_map *object = loader_object_at(address);

	return !object ? "" : object->l_name[0] ? object->l_name : program_invocation_name;
}

static uint8_t channel_of_path(const char *path, enum category category)
{
	const char *slash = strrchr(path, '/');

	return channel_for(category, path, slash ? slash + 1 : path);
}

uint8_t library_channel_at(const void *address, enum category category)
{
	return channel_of_path(path_holding(address), category);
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
	struct api api = api_of(call);

	/* A library with two functions for one call, such as an export and an extension, takes two slots. */
	for (uint64_t variant = 0;; variant++) {
		size_t slot = claim_slot(library_keys, LIBRARY_LIMIT, hash_text(path, variant << 8 | api.id));
		struct library *library = &libraries[slot];
		function bound;

		if (slot == LIBRARY_LIMIT)
			return NULL;
		atomic_store(&library->channel, channel_of_path(path, api.category));
		bound = atomic_load(&library->functions[call]);
		if (may_rebind(bound, target) &&
		    (atomic_compare_exchange_strong(&library->functions[call], &bound, target) ||
		     bound == target))
			return library;
	}
}

struct library *library_absent(enum call call)
{
	struct library *library = &absent_libraries[api_of(call).id];

	if (!atomic_load(&library->functions[call])) {
		atomic_store(&library->channel, api_of(call).category);
		atomic_store(&library->functions[call], call_absent(call));
	}
	return library;
}

function library_intercept(enum call call, function target, const void *owner)
{
	struct library *library = library_bind(call, target, owner);

	if (library)
		return call_thunk(call, library);
	say_fault("more than %d traced libraries are in use; calls to %s are not recorded", LIBRARY_LIMIT,
		  path_holding(owner));
	return target;
}

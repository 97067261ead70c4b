/*
 * Calls that we reach by rebinding each object's slots for them, since exports of their names would change
 * programs. imports.c finds the slots; this file makes what they are bound to.
 *
 * A descriptor's SLOTS row names a macro, which applies its argument to a row for each call:
 *
 *	#define ZLIB_SLOTS(SLOT) \
 *		SLOT(crc32, unsigned long, (unsigned long, crc)(const void *, bytes)(unsigned, size), \
 *		     arg_unsigned("bytes", size))
 *
 * The first three members are those of a CALL; the rest are for whatever defines the wrappers. One file of
 * the API's folder defines each wrapper as a SLOT_WRAPPER, by hand or with DEFINE_PLAIN_SLOT, and then ends
 * with DEFINE_SLOTS. All is compiled together, so that a wrapper's quick way out costs no further call.
 *
 * Slots for one name may lead to different functions: two copies of a library, two versions of a symbol, or a
 * tool and the library behind it. Each of these is a target, and has an entry of its own, which tells the
 * wrapper where to go on.
 */
#pragma once

#include "preload/hook/visit.h"

#include <link.h>

struct slot_target {
	_Atomic(function) function;
	_Atomic uintptr_t context; /* the API's own */
};

enum {
	SLOT_NAME_BYTES = 48
};

/* A slot that is about to be rebound. The loader's list of objects stays as it is meanwhile. */
struct slot_found {
	const struct link_map *object;
	const void *target;
	uintptr_t context; /* for the target, and 0 unless `accept` sets it */
};

struct slot_table {
	size_t count;
	size_t target_count; /* for each call */
	const char (*names)[SLOT_NAME_BYTES];
	/* Of the names, from the first look-up. The second has a bit for each first letter. */
	uint32_t *hashes;
	uint64_t *initials;
	struct slot_target *targets;
	function (*entry)(size_t target);
	/* These the API gives, or leaves zero. */
	bool (*accept)(struct slot_found *slot); /* false leaves the slot alone */
	char alias_prefix;                       /* a name that has this letter in front is the same call */
};

#define SLOTS(id, ...) struct slot_table id##_slots(void);
#include "preload/hook/each_row.h"

/* For `accept`: the definition that the loader would give the object for this name, or NULL. */
void *slot_look_up(const struct slot_found *slot, const char *name);

/* In a wrapper: the function that the slot led to. Pairs with the store to the slot in imports.c. */
#define SLOT_REAL(symbol) ((symbol##_function *)atomic_load_explicit(&target->function, memory_order_relaxed))
#define SLOT_CONTEXT atomic_load_explicit(&target->context, memory_order_relaxed)

/* `rows(DECLARE_SLOT)` goes before the wrappers. */
#define DECLARE_SLOT(symbol, type, parameters, ...) \
	typedef __typeof__(type) symbol##_function(PARAMETERS(parameters));

/* The head of a wrapper. Add ALWAYS_INLINE in front where a few instructions matter. */
#define SLOT_WRAPPER(symbol, type, parameters) \
	static __typeof__(type) wrap_##symbol( \
		PARAMETERS_THEN(parameters, const struct slot_target *target, const void *site))

/* A range named after the call, with the arguments of a CALL's plain(). */
#define DEFINE_PLAIN_SLOT(channel, symbol, type, parameters, ...)                              \
	SLOT_WRAPPER(symbol, type, parameters)                                                 \
	{                                                                                      \
		if (VISIT_IS_NESTED(channel))                                                  \
			return SLOT_REAL(symbol)(ARGUMENTS(parameters));                       \
		struct visit visit_ = visit_enter(channel, false);                             \
		event_push(channel, site, #symbol);                                            \
		__auto_type result = VALUE_OF(type, SLOT_REAL(symbol)(ARGUMENTS(parameters))); \
		VISIT_END(visit_, __VA_ARGS__);                                                \
		return (type)result;                                                           \
	}

#define SLOT_NUMBER(symbol, ...) SLOT_##symbol,
#define SLOT_NAME(symbol, ...) #symbol,

/* clang-format off */
#define FOR_2_TARGETS(each, ...) each(0, 2, __VA_ARGS__) each(1, 2, __VA_ARGS__)
#define FOR_8_TARGETS(each, ...) \
	each(0, 8, __VA_ARGS__) each(1, 8, __VA_ARGS__) each(2, 8, __VA_ARGS__) each(3, 8, __VA_ARGS__) \
	each(4, 8, __VA_ARGS__) each(5, 8, __VA_ARGS__) each(6, 8, __VA_ARGS__) each(7, 8, __VA_ARGS__)
/* clang-format on */

#define SLOT_ENTRY(place, count, symbol, type, parameters)                                      \
	static __typeof__(type) entry_##place##_##symbol(PARAMETERS(parameters))                \
	{                                                                                       \
		return wrap_##symbol(ARGUMENTS_THEN(                                            \
			parameters, &slot_targets[SLOT_##symbol * (count) + (place)], CALLER)); \
	}
#define SLOT_CASE(place, count, symbol)        \
	case SLOT_##symbol *(count) + (place): \
		return (function)entry_##place##_##symbol;
#define SLOT_ENTRIES_2(symbol, type, parameters, ...) FOR_2_TARGETS(SLOT_ENTRY, symbol, type, parameters)
#define SLOT_ENTRIES_8(symbol, type, parameters, ...) FOR_8_TARGETS(SLOT_ENTRY, symbol, type, parameters)
#define SLOT_CASES_2(symbol, ...) FOR_2_TARGETS(SLOT_CASE, symbol)
#define SLOT_CASES_8(symbol, ...) FOR_8_TARGETS(SLOT_CASE, symbol)

/*
 * `targets` is 2, or 8 for a library of which a process may load many copies. What follows it are the members
 * of slot_table that the API gives. There are no tables of pointers, which every process would have to
 * relocate.
 */
#define DEFINE_SLOTS(id, rows, targets_, ...)                                             \
	enum {                                                                            \
		rows(SLOT_NUMBER) SLOT_COUNT                                              \
	};                                                                                \
	static struct slot_target slot_targets[SLOT_COUNT * (targets_)];                  \
	rows(SLOT_ENTRIES_##targets_) static function slot_entry(size_t target)           \
	{                                                                                 \
		switch (target) {                                                         \
			rows(SLOT_CASES_##targets_) default : return NULL;                \
		}                                                                         \
	}                                                                                 \
	struct slot_table id##_slots(void)                                                \
	{                                                                                 \
		static const char names[SLOT_COUNT][SLOT_NAME_BYTES] = {rows(SLOT_NAME)}; \
		static uint32_t hashes[SLOT_COUNT];                                       \
		static uint64_t initials;                                                 \
                                                                                          \
		return (struct slot_table){.count = SLOT_COUNT,                           \
					   .target_count = targets_,                      \
					   .names = names,                                \
					   .hashes = hashes,                              \
					   .initials = &initials,                         \
					   .targets = slot_targets,                       \
					   .entry = slot_entry,                           \
					   __VA_ARGS__};                                  \
	}

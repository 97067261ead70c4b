/*
 * The way to cpython/gil.h without a preload. The interpreter's two slots stay rebound after a capture, since
 * a thread that is amid a wait must be seen to end it.
 */
#include "preload/late/gil_slots.h"

#include "preload/cpython/cpython.h"
#include "preload/cpython/gil.h"
#include "preload/hook/binding.h"
#include "preload/hook/imports.h"
#include "runtime/loader.h"

/* Each may be a preload's wrapper. Stored before its slot, and paired as SLOT_REAL is. */
static _Atomic(function) real_wait, real_signal;

static int on_timed_wait(void *condition, void *mutex, const void *deadline)
{
	if (gil_owns(condition))
		gil_before_timed_wait(condition);
	return ((int (*)(void *, void *, const void *))atomic_load(&real_wait))(condition, mutex, deadline);
}

static int on_signal(void *condition)
{
	if (gil_owns(condition))
		gil_before_signal(condition);
	return ((int (*)(void *))atomic_load(&real_signal))(condition);
}

static const ElfW(Rela) *
	relocation_in(const struct symbol_tables *tables, struct relocations list, const char *name)
{
	for (const ElfW(Rela) *at = list.first; at && at < list.first + list.bytes / sizeof(*at); at++) {
		const ElfW(Sym) *symbol = (const ElfW(Sym) *)tables->symbols + ELF64_R_SYM(at->r_info);

		if (!strcmp((const char *)tables->names + symbol->st_name, name))
			return at;
	}
	return NULL;
}

static bool try_rebind(const char *name, _Atomic(function) *real, function entry)
{
	struct object object = object_in_place(py.object);
	const ElfW(Rela) * relocation;
	struct symbol_tables tables;
	_Atomic uintptr_t *place;
	void *target;

	if (atomic_load(real))
		return true;
	object_tables_in_place(&object, &tables);
	relocation =
		relocation_in(&tables, tables.of_calls, name) ?: relocation_in(&tables, tables.of_data, name);
	if (!relocation)
		return false;
	place = (void *)(object.bias + relocation->r_offset);
	target = (void *)atomic_load(place);
	/* A lazy slot leads into its own object until the first call. */
	if (loader_object_at(target) == py.object)
		target = binding_of(py.object, name,
				    object_needed_version(&tables, ELF64_R_SYM(relocation->r_info)));
	atomic_store(real, (function)target);
	if (target)
		imports_store(py.object, place, name, entry);
	return target;
}

/* The end of a wait first, so that none begins that could not end. */
bool gil_slots_try_rebind(void)
{
	return try_rebind("pthread_cond_signal", &real_signal, (function)on_signal) &&
	       try_rebind("pthread_cond_timedwait", &real_wait, (function)on_timed_wait);
}

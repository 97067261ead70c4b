#include "preload/api/host/jumps.h"

#include "preload/api/host/frames.h"
#include "preload/hook/calls.h"
#include "runtime/loader.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum watched {
	WATCHED_CATCH,
	WATCHED_LONGJMP,
	WATCHED_PLAIN_LONGJMP,
	WATCHED_SIGLONGJMP,
	WATCHED_CHECKED_LONGJMP,
	WATCHED_COUNT
};

static const char names[WATCHED_COUNT][20] = {"__cxa_begin_catch", "longjmp", "_longjmp", "siglongjmp",
					      "__longjmp_chk"};
/* Stored before any slot leads to a wrapper. Pairs with the store in rebind(). */
static _Atomic uintptr_t reals[WATCHED_COUNT];

/* glibc keeps the stack pointer here, mixed with a secret. */
static uintptr_t mixed_sp(const jmp_buf target)
{
#ifdef __x86_64__
	uintptr_t word = (uintptr_t)target->__jmpbuf[6];

	return word >> 17 | word << 47;
#else
	return target->__jmpbuf[13];
#endif
}

static NOINLINE uintptr_t sp_of_caller(void)
{
	__asm__ volatile("");
	return (uintptr_t)CALLER_SP;
}

/* Worked out at each jump, so that we keep no copy of it. */
static NOINLINE uintptr_t secret(void)
{
	jmp_buf here;

	_setjmp(here);
	return mixed_sp(here) ^ sp_of_caller();
}

/* If we have understood the buffer, the secret does not depend on where the stack stands. */
static NOINLINE bool can_read_jumps(uintptr_t secret_further_out)
{
	return secret() == secret_further_out;
}

static void jump(enum watched which, jmp_buf target, int value)
{
	frames_jump((const uintptr_t *)(mixed_sp(target) ^ secret()));
	((void (*)(jmp_buf, int))reals[which])(target, value);
}

#define DEFINE_JUMP(name, which)                    \
	static void name(jmp_buf target, int value) \
	{                                           \
		jump(which, target, value);         \
	}

DEFINE_JUMP(on_longjmp, WATCHED_LONGJMP)
DEFINE_JUMP(on_plain_longjmp, WATCHED_PLAIN_LONGJMP)
DEFINE_JUMP(on_siglongjmp, WATCHED_SIGLONGJMP)
DEFINE_JUMP(on_checked_longjmp, WATCHED_CHECKED_LONGJMP)

static NOINLINE void *begin_catch(void *exception, const void *sp, const void *site)
{
	frames_catch(sp, exception, site);
	return ((void *(*)(void *))reals[WATCHED_CATCH])(exception);
}

static void *on_catch(void *exception)
{
	return begin_catch(exception, CALLER_SP, CALLER);
}

static uintptr_t wrapper_of(enum watched which)
{
	const uintptr_t wrappers[] = {(uintptr_t)on_catch, (uintptr_t)on_longjmp, (uintptr_t)on_plain_longjmp,
				      (uintptr_t)on_siglongjmp, (uintptr_t)on_checked_longjmp};

	return wrappers[which];
}

/* The first definition of each, as the loader would bind it. */
static void find_reals(size_t count)
{
	struct symbol_tables tables;
	ElfW(Sym) symbol;

	for (struct loader_walk walk = {0}; loader_next(&walk) && walk.object.lasting;) {
		if (!object_read_tables(&walk.object, &walk.segments, &tables))
			continue;
		for (size_t i = 0; i < count; i++)
			if (!reals[i] && object_find_symbol(&tables, names[i], &symbol) &&
			    ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
				reals[i] = walk.object.bias + symbol.st_value;
	}
}

/* Whether the loader made the page read-only after it had relocated it. */
static bool is_protected(const struct loader_walk *walk, uintptr_t page, size_t page_bytes)
{
	for (size_t i = 0; i < walk->segments.count; i++) {
		const ElfW(Phdr) *segment = &walk->segments.items[i];
		uintptr_t start = walk->object.bias + segment->p_vaddr;

		if (segment->p_type == PT_GNU_RELRO && page + page_bytes > start &&
		    page + page_bytes <= start + segment->p_memsz)
			return true;
	}
	return false;
}

static void rebind(const struct loader_walk *walk, _Atomic uintptr_t *slot, enum watched which)
{
	size_t page_bytes = (size_t)getpagesize();
	uintptr_t page = (uintptr_t)slot & -page_bytes;
	bool protected = is_protected(walk, page, page_bytes);

	/* A slot that is not bound yet leads into its own object. One that leads elsewhere is another tool's.
	 */
	if ((*slot != reals[which] && !object_holds(&walk->object, (const void *)*slot)) ||
	    (protected && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE)))
		return;
	*slot = wrapper_of(which);
	if (protected)
		mprotect((void *)page, page_bytes, PROT_READ);
}

static void rebind_calls(const struct loader_walk *walk, const struct symbol_tables *tables)
{
	const ElfW(Rela) *calls = NULL;
	size_t count = 0;

	for (const ElfW(Dyn) *entry = (const void *)walk->object.dynamic; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_JMPREL && object_holds(&walk->object, (const void *)entry->d_un.d_ptr))
			calls = (const void *)entry->d_un.d_ptr;
		if (entry->d_tag == DT_PLTRELSZ)
			count = entry->d_un.d_val / sizeof(*calls);
	}
	for (size_t i = 0; calls && i < count; i++) {
		const ElfW(Sym) *symbol = (const ElfW(Sym) *)tables->symbols + ELF64_R_SYM(calls[i].r_info);

		for (enum watched which = 0; which < WATCHED_COUNT && symbol->st_shndx == SHN_UNDEF; which++)
			if (reals[which] &&
			    !strcmp((const char *)tables->names + symbol->st_name, names[which]))
				rebind(walk, (void *)(walk->object.bias + calls[i].r_offset), which);
	}
}

void jumps_watch(void)
{
	static atomic_bool begun;
	struct symbol_tables tables;

	if (atomic_exchange(&begun, true))
		return;
	find_reals(can_read_jumps(secret()) ? WATCHED_COUNT : WATCHED_LONGJMP);
	for (struct loader_walk walk = {0}; loader_next(&walk) && walk.object.lasting;)
		if (object_read_tables(&walk.object, &walk.segments, &tables))
			rebind_calls(&walk, &tables);
}

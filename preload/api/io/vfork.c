#include "preload/api/io/vfork.h"

#include "preload/api/io/names.h"

#include <sched.h>

THREAD_LOCAL uint8_t thread_sharing;

static const struct slot_target *vfork_targets;

void sharing_note_clone(int flags)
{
	if ((flags & (CLONE_FILES | CLONE_VM)) == CLONE_FILES)
		names_stop_keeping();
	if (flags & CLONE_VM && !(flags & CLONE_SETTLS) && thread_sharing != SHARING_FOR_GOOD)
		thread_sharing = flags & CLONE_VFORK ? SHARING_UNTIL_RETURN : SHARING_FOR_GOOD;
}

/* Only the assembly calls it. */
__attribute__((used)) function vfork_choose(size_t place)
{
	sharing_note_clone(CLONE_VM | CLONE_VFORK);
	return atomic_load(&vfork_targets[place].function);
}

/* The child returns first, and would ruin a wrapper's frame. So we must jump, which only assembly ensures. */
/* clang-format off */
#ifdef __x86_64__
#define CHOOSE_AND_JUMP(place) \
	"endbr64\n" \
	"sub $8, %rsp\n .cfi_adjust_cfa_offset 8\n" \
	"mov $" #place ", %edi\n call vfork_choose\n" \
	"add $8, %rsp\n .cfi_adjust_cfa_offset -8\n" \
	"jmp *%rax\n"
#else
#define CHOOSE_AND_JUMP(place) \
	"hint #34\n" /* a landing pad for calls */ \
	"str x30, [sp, #-16]!\n .cfi_adjust_cfa_offset 16\n .cfi_rel_offset x30, 0\n" \
	"mov x0, #" #place "\n bl vfork_choose\n mov x16, x0\n" \
	"ldr x30, [sp], #16\n .cfi_adjust_cfa_offset -16\n .cfi_restore x30\n" \
	"br x16\n"
#endif
#define DEFINE_ENTRY(name, place) \
	__attribute__((visibility("hidden"))) void name(void); \
	__asm__(".pushsection .text\n .p2align 4\n .globl " #name "\n .hidden " #name "\n" \
		".type " #name ", %function\n" #name ":\n .cfi_startproc\n" CHOOSE_AND_JUMP(place) \
		".cfi_endproc\n .size " #name ", . - " #name "\n .popsection")
/* clang-format on */

DEFINE_ENTRY(vfork_first_entry, 0);
DEFINE_ENTRY(vfork_second_entry, 1);

function vfork_entry(const struct slot_target targets[2], size_t place)
{
	vfork_targets = targets;
	return place ? vfork_second_entry : vfork_first_entry;
}

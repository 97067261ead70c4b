/*
 * dlsym takes its scope from its return address, and dlopen its search path. So we must jump to them, never
 * call them. Only assembly guarantees that.
 */
.macro jump_to_choice name
	.globl \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
#ifdef __x86_64__
	endbr64
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	mov %rdi, (%rsp)
	mov %rsi, 8(%rsp)
	call \name\()_choose
	mov (%rsp), %rdi
	mov 8(%rsp), %rsi
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	jmp *%rax
#else
	hint #25 /* paciasp, which is also a landing pad for calls */
	.cfi_window_save /* here it says that the return address is signed */
	stp x29, x30, [sp, #-32]!
	.cfi_adjust_cfa_offset 32
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	stp x0, x1, [sp, #16]
	bl \name\()_choose
	mov x16, x0
	ldp x0, x1, [sp, #16]
	ldp x29, x30, [sp], #32
	.cfi_adjust_cfa_offset -32
	.cfi_restore x29
	.cfi_restore x30
	hint #29 /* autiasp */
	.cfi_window_save
	br x16 /* a landing pad for calls accepts a jump only through x16 or x17 */
#endif
	.cfi_endproc
	.size \name, . - \name
.endm

	.section .text.startup, "ax", %progbits
	jump_to_choice dlsym
	jump_to_choice dlopen

/* The protections that this code obeys. The linker keeps those that all its inputs have. */
#ifdef __x86_64__
#define FEATURE_PROPERTY 0xc0000002
#define FEATURES 3 /* IBT, shadow stack */
#else
#define FEATURE_PROPERTY 0xc0000000
#define FEATURES 7 /* BTI, PAC, guarded control stack */
#endif
	.section .note.gnu.property, "a", %note
	.p2align 3
	.long 4, 16, 5 /* the sizes of the name and the contents; NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long FEATURE_PROPERTY, 4, FEATURES, 0

	.section .note.GNU-stack, "", %progbits

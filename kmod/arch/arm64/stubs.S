/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The targets of ftrace's direct calls. A stub starts with
 *
 *	x9	the hooked function's return address, not yet signed
 *	x30	its body, just past the call to the stub
 *
 * and with the function's arguments still in x0 to x8. It may use x9 to x17 and the flags.
 * The body has no landing pad for BTI, so it is always entered by a return.
 *
 * attach/hook.h and attach/direct.h declare what the stubs read and call.
 */
#include <linux/linkage.h>
#include <asm/alternative.h>
#include <asm/assembler.h>

#include "arch/call_layout.h"
#include "samptrace_netlink.h"
#include "signing.h"

/* Above struct st_call: the body and the return address for C to read, then x6 to x8. */
#define FRAME_BODY ST_CALL_SIZE
#define FRAME_X6 (ST_CALL_SIZE + 16)
#define FRAME_X8 (ST_CALL_SIZE + 32)
#define FRAME_SIZE (ST_CALL_SIZE + 48)

	.section .rodata
	.balign	8
	.globl	st_stubs
st_stubs:
	.text

.macro STUB_START name
	.balign	16
SYM_CODE_START_LOCAL(\name)
	.pushsection .rodata
	.quad	\name
	.popsection
#ifndef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
	/* From st_arch_redirect(). */
	mov	x9, x30
	mov	x30, x8
#elif defined(CONFIG_ARM64_BTI_KERNEL)
	/* BTI C: a site that is shared, or too far from the module, comes by an indirect branch. */
	hint	34
#endif
.endm

.macro RESUME
	mov	x10, x30
	mov	x30, x9
	ret	x10
.endm

.macro TAKE_CALL stub:vararg
	mov	w11, #(\stub)
	b	samptrace_call
.endm

/* For functions that have at most one argument. The gate's answer becomes a second. */
.macro ASK_GATE gate
	mov	x10, x30
	mov	x30, x9
	SIGN_RETURN
	stp	x29, x30, [sp, #-32]!
	mov	x29, sp
	stp	x0, x10, [sp, #16]
	bl	\gate
	mov	w1, w0
	ldp	x0, x10, [sp, #16]
	ldp	x29, x30, [sp], #32
	CHECK_RETURN
.endm

STUB_START samptrace_always
	TAKE_CALL ST_ALWAYS_STUB
SYM_CODE_END(samptrace_always)

/* For unlocks. */
STUB_START samptrace_if_tracked
	ldr	w10, 2f
	mul	w10, w10, w0
	lsr	w10, w10, #(32 - ST_TRACKED_BITS)
	ldr	x11, 3f
	ldr	w10, [x11, x10, lsl #2]
	cbnz	w10, 1f
	RESUME
1:	TAKE_CALL ST_TRACKED_STUB
2:	.long	ST_TRACKED_FACTOR
	.balign	8
3:	.quad	st_tracked
SYM_CODE_END(samptrace_if_tracked)

.macro TAKE_CALL_IF gate, stub
	ASK_GATE \gate
	cbnz	w1, 1f
	ret	x10
1:	mov	x9, x30
	mov	x30, x10
	TAKE_CALL \stub
.endm

STUB_START samptrace_if_waiting
	mov	x1, x9
	TAKE_CALL_IF st_sleep_gate, ST_SLEEP_STUB
SYM_CODE_END(samptrace_if_waiting)

STUB_START samptrace_if_switch_drawn
	TAKE_CALL_IF st_switch_gate, ST_SWITCH_STUB
SYM_CODE_END(samptrace_if_switch_drawn)

.macro DROP_FRAME
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	CHECK_RETURN
.endm

STUB_START samptrace_map
	mov	x10, x30
	mov	x30, x9
	SIGN_RETURN
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	sub	sp, sp, #ST_CALL_SIZE
	str	x0, [sp, #ST_CALL_ARGS]
	str	x10, [sp, #ST_CALL_SP]
	mov	x0, sp
	bl	st_map_start
	tst	w0, #0xff
	ldr	x0, [sp, #ST_CALL_ARGS]
	ldr	x10, [sp, #ST_CALL_SP]
	b.ne	1f
	DROP_FRAME
	ret	x10

1:	bl	samptrace_run_body
SYM_INNER_LABEL(samptrace_map_returned, SYM_L_GLOBAL)
	str	x0, [sp, #ST_CALL_RESULT]
	mov	x0, sp
	bl	st_map_gate
	ldr	x0, [sp, #ST_CALL_RESULT]
	DROP_FRAME
	ret
SYM_CODE_END(samptrace_map)

STUB_START samptrace_before_unload
	ASK_GATE st_unload_gate
	ret	x10
SYM_CODE_END(samptrace_before_unload)

/*
 * The skipped call: the first nine instructions are all that it costs. One load gets the
 * countdown and, above it, its step. This is st_countdown_tick() of attach/sampler.h.
 */
	.set	.Lprobe, 0
.macro COUNTDOWN_STUB name
STUB_START samptrace_count_\name
	/* The kernel's macro for this has another name in older releases. */
alternative_if_not ARM64_HAS_VIRT_HOST_EXTN
	mrs	x10, tpidr_el1
alternative_else
	mrs	x10, tpidr_el2
alternative_endif
	ldr	x11, 2f
	ldr	x12, [x10, x11]
	sub	x12, x12, x12, lsr #32
	tbnz	w12, #31, 1f
	str	w12, [x10, x11]
	RESUME
1:	str	wzr, [x10, x11]
	cmn	w12, #1
	TAKE_CALL ST_COUNTDOWN_STUB(.Lprobe)
	.balign	8
2:	.quad	st_samplers + .Lprobe * ST_SAMPLER_SIZE
SYM_CODE_END(samptrace_count_\name)
	.set	.Lprobe, .Lprobe + 1
.endm

#define STUB_OF_PROBE(number, name) COUNTDOWN_STUB name;
SAMPTRACE_EACH_PROBE(STUB_OF_PROBE)

.macro ARGUMENTS pair, one
	\pair	x0, x1, [sp, #ST_CALL_ARGS]
	\pair	x2, x3, [sp, #ST_CALL_ARGS + 16]
	\pair	x4, x5, [sp, #ST_CALL_ARGS + 32]
	\pair	x6, x7, [sp, #FRAME_X6]
	\one	x8, [sp, #FRAME_X8]
.endm

/* Builds a struct st_call on the stack. w11 is the stub's row, and Z says that a countdown ran out. */
SYM_CODE_START_LOCAL(samptrace_call)
	mov	x10, x30
	mov	x30, x9
	SIGN_RETURN
	stp	x29, x30, [sp, #-16]!
	sub	sp, sp, #FRAME_SIZE
	str	x29, [sp, #ST_CALL_BP]
	add	x29, sp, #FRAME_SIZE
	stp	x10, x9, [sp, #FRAME_BODY]
	cset	w12, eq
	strb	w12, [sp, #ST_CALL_EXPIRED]
	strb	w11, [sp, #ST_CALL_STUB]
	ARGUMENTS stp, str
	mov	x0, sp
	bl	st_direct_enter
	tst	w0, #0xff
	ARGUMENTS ldp, ldr
	ldr	x10, [sp, #FRAME_BODY]
	b.ne	1f
	DROP_FRAME
	ret	x10

1:	bl	samptrace_run_body
SYM_INNER_LABEL(samptrace_body_returned, SYM_L_GLOBAL)
	str	x0, [sp, #ST_CALL_RESULT]
	mov	x0, sp
	bl	st_direct_leave
	ldr	x0, [sp, #ST_CALL_RESULT]
	DROP_FRAME
	ret
SYM_CODE_END(samptrace_call)

/*
 * Enters the body at x10. This return and the body's own are mispredicted, but calls and
 * returns stay equal in number, so those further up are not.
 */
SYM_CODE_START_LOCAL(samptrace_run_body)
	ret	x10
SYM_CODE_END(samptrace_run_body)

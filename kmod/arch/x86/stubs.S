/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The targets of ftrace's direct calls. A stub starts with
 *
 *	8(%rsp)	the hooked function's return address
 *	0(%rsp)	its body, just past the call to the stub
 *
 * and with the function's arguments still in their registers. Stubs are reached
 * by a direct call or by a return, so they need no ENDBR.
 *
 * Another tracer on the function may have put other code in place of the body, and a
 * result in %rax. So the body gets every register as it came, but for %r10, %r11 and
 * the arithmetic flags, which ftrace's own trampoline does not keep either. The stubs
 * that ask a gate in C keep only %rax and the one argument that their functions have.
 *
 * attach/hook.h and attach/direct.h declare what the stubs read and call.
 */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/frame.h>
#include <asm/nospec-branch.h>
#include <asm/percpu.h>
#include <asm/unwind_hints.h>

#include "arch/call_layout.h"
#include "samptrace_netlink.h"

/* Older kernels have no use for these. */
#if !defined(CONFIG_X86_KERNEL_IBT) && !defined(ANNOTATE_NOENDBR)
#define ANNOTATE_NOENDBR
#endif
#ifndef RET
#define RET ret
#endif

/*
 * A stub has two entries, and a row in st_stubs that lists them. The first
 * keeps the books for call depth tracking; the other CPUs use the second, and
 * save the no-op that the first would be for them.
 */
.macro STUB_START name
	.balign 2
SYM_FUNC_START_LOCAL(\name)
#if defined(CONFIG_CALL_DEPTH_TRACKING) || defined(CONFIG_MITIGATION_CALL_DEPTH_TRACKING)
	ANNOTATE_NOENDBR
	CALL_DEPTH_ACCOUNT
#endif
	/* Later kernels take an odd address for a request to jump instead of calling. */
	.balign 2
.Lplain_\name:
	ANNOTATE_NOENDBR
	.pushsection .rodata
	.quad \name, .Lplain_\name
	.popsection
.endm

.macro ARGUMENTS op
	\op %rdi, ST_CALL_ARGS
	\op %rsi, ST_CALL_ARGS + 8
	\op %rdx, ST_CALL_ARGS + 16
	\op %rcx, ST_CALL_ARGS + 24
	\op %r8, ST_CALL_ARGS + 32
	\op %r9, ST_CALL_ARGS + 40
	\op %rax, ST_CALL_RESULT
.endm

.macro SAVE reg, offset:vararg
	movq \reg, (\offset)(%rsp)
.endm

.macro LOAD reg, offset:vararg
	movq (\offset)(%rsp), \reg
.endm

	.section .rodata
	.balign 8
	.globl st_stubs
st_stubs:
	.text

.macro TAKE_CALL stub:vararg
	movl $(\stub), %r11d
	jmp samptrace_call
.endm

/* For functions that have at most one argument. The gate's answer becomes a second. */
.macro ASK_GATE gate
	FRAME_BEGIN
	pushq %rax
	pushq %rdi
	call \gate
	movl %eax, %esi
	popq %rdi
	popq %rax
	FRAME_END
.endm

STUB_START samptrace_always
	TAKE_CALL ST_ALWAYS_STUB
SYM_FUNC_END(samptrace_always)

/* For unlocks. */
STUB_START samptrace_if_tracked
	imull $ST_TRACKED_FACTOR, %edi, %r11d
	shrl $(32 - ST_TRACKED_BITS), %r11d
	cmpl $0, st_tracked(, %r11, 4)
	jne 1f
	RET
1:	TAKE_CALL ST_TRACKED_STUB
SYM_FUNC_END(samptrace_if_tracked)

.macro TAKE_CALL_IF gate, stub
	ASK_GATE \gate
	testl %esi, %esi
	jnz 1f
	RET
1:	TAKE_CALL \stub
.endm

STUB_START samptrace_if_waiting
	movq 8(%rsp), %rsi
	TAKE_CALL_IF st_sleep_gate, ST_SLEEP_STUB
SYM_FUNC_END(samptrace_if_waiting)

STUB_START samptrace_if_switch_drawn
	TAKE_CALL_IF st_switch_gate, ST_SWITCH_STUB
SYM_FUNC_END(samptrace_if_switch_drawn)

/* With a struct st_call on the stack, runs the body at %r11, which comes back at @label. */
.macro RUN_BODY label
#ifdef CONFIG_FRAME_POINTER
	/* With the return address above it, the body's slot becomes a frame that names the caller. */
	SAVE %rbp, ST_CALL_SIZE
	leaq ST_CALL_SIZE(%rsp), %rbp
#endif
	call samptrace_run_body
SYM_INNER_LABEL(\label, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	/* The return into the body is predicted to come here, with %rsp 8 too low. */
	lfence
.endm

/* The body has run, so go straight back to its caller. */
.macro RETURN_TO_CALLER
#ifdef CONFIG_FRAME_POINTER
	LOAD %rbp, ST_CALL_SIZE
#endif
	addq $(ST_CALL_SIZE + 8), %rsp
	UNWIND_HINT_FUNC
	RET
.endm

STUB_START samptrace_map
	subq $ST_CALL_SIZE, %rsp
	SAVE %rdi, ST_CALL_ARGS
	SAVE %rax, ST_CALL_RESULT
	movq %rsp, %rdi
	call st_map_start
	testb %al, %al
	LOAD %rdi, ST_CALL_ARGS
	LOAD %rax, ST_CALL_RESULT
	jnz 1f
	addq $ST_CALL_SIZE, %rsp
	RET

1:	LOAD %r11, ST_CALL_SIZE
	SAVE %r11, ST_CALL_SP
	RUN_BODY samptrace_map_returned
	SAVE %rax, ST_CALL_RESULT
	movq %rsp, %rdi
	call st_map_gate
	LOAD %rax, ST_CALL_RESULT
	RETURN_TO_CALLER
SYM_FUNC_END(samptrace_map)
#ifdef CONFIG_FRAME_POINTER
STACK_FRAME_NON_STANDARD samptrace_map
#endif

STUB_START samptrace_before_unload
	ASK_GATE st_unload_gate
	RET
SYM_FUNC_END(samptrace_before_unload)

/* The skipped call: the first three instructions are all that it costs. */
	.set .Lprobe, 0
.macro COUNTDOWN_STUB name
STUB_START samptrace_count_\name
	decl PER_CPU_VAR(st_samplers + .Lprobe * ST_SAMPLER_SIZE)
	jle 1f
	RET
1:	TAKE_CALL ST_COUNTDOWN_STUB(.Lprobe)
SYM_FUNC_END(samptrace_count_\name)
	.set .Lprobe, .Lprobe + 1
.endm

#define STUB_OF_PROBE(number, name) COUNTDOWN_STUB name;
SAMPTRACE_EACH_PROBE(STUB_OF_PROBE)

/* Builds a struct st_call on the stack. %r11 is the stub's row, and ZF says that a countdown hit zero. */
SYM_FUNC_START_LOCAL(samptrace_call)
	leaq -ST_CALL_SIZE(%rsp), %rsp
	sete ST_CALL_EXPIRED(%rsp)
	movb %r11b, ST_CALL_STUB(%rsp)
	SAVE %rbp, ST_CALL_BP
	ARGUMENTS SAVE
	movq %rsp, %rdi
	call st_direct_enter
	testb %al, %al
	LOAD %rbp, ST_CALL_BP
	ARGUMENTS LOAD
	jnz 1f
	addq $ST_CALL_SIZE, %rsp
	RET

1:	LOAD %r11, ST_CALL_SIZE
	RUN_BODY samptrace_body_returned
	cmpb $0, ST_CALL_QUICK(%rsp)
	jne 3f
	SAVE %rax, ST_CALL_RESULT
	movq %rsp, %rdi
	call st_direct_leave
	LOAD %rax, ST_CALL_RESULT
2:	RETURN_TO_CALLER

	/* A quick return: st_stamp_set(), and then st_inflight_leave(). */
3:	LOAD %rcx, ST_CALL_DATA
	movq %rax, ST_STAMP_RESULT(%rcx)
	movq %rax, %rsi
	rdtsc
	shlq $32, %rdx
	orq %rdx, %rax
	movq %rax, ST_STAMP_TICKS(%rcx)
	movzbl ST_CALL_PHASE(%rsp), %eax
	decq %gs:st_inflight(, %rax, 8)
	movq %rsi, %rax
	jmp 2b
SYM_FUNC_END(samptrace_call)
#ifdef CONFIG_FRAME_POINTER
STACK_FRAME_NON_STANDARD samptrace_call
#endif

/*
 * Enters the body at %r11 by returning to it, since there is no ENDBR for an
 * indirect jump to land on. That return and the body's own are mispredicted,
 * but calls and returns stay equal in number, so those further up are not, and
 * call depth tracking stays right.
 */
SYM_FUNC_START_LOCAL(samptrace_run_body)
	pushq %r11
	UNWIND_HINT_FUNC
	RET
SYM_FUNC_END(samptrace_run_body)

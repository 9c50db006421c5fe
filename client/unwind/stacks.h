/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the registers and stack bytes of a sample into named frames. For the main thread only. */
#ifndef UNWIND_STACKS_H
#define UNWIND_STACKS_H

#include <stdint.h>

#include "model/names.h"
#include "model/run.h"
#include "samptrace_record.h"
#include "unwind/variable.h"

/* The most frames in a stack, "[cut]" included. */
#define USER_MAX_FRAMES 256

struct user_stacks;

/*
 * Starts to follow every process's mappings, so it must come before the first
 * sample is taken. Never NULL: trouble becomes a warning in @run, now or in
 * user_stack().
 */
struct user_stacks *user_stacks_open(struct run *run);
/* Gives the run its last late frames, so call it once the processes have had time to end. */
void user_stacks_close(struct user_stacks *stacks);

/* Gives the run the late frames that can be had by now. The others stay without names. */
void user_stacks_settle(struct user_stacks *stacks);
/* For names_forget(), with no stack made since they were settled. */
void user_stacks_forget_names(struct user_stacks *stacks);

/*
 * Returns a stack id, or 0 if the sample has no instruction pointer. @time is
 * CLOCK_MONOTONIC; calls come in nearly time order, however late. The caller
 * has checked that sample->size bytes of data are there.
 */
uint32_t user_stack(struct user_stacks *stacks, uint32_t pid, uint64_t time,
		    const struct samptrace_user_stack *sample);

/* As user_spaces_follow(). */
void user_stacks_follow(struct user_stacks *stacks, uint32_t pid);
bool user_stacks_is_followed(struct user_stacks *stacks, uint32_t pid);

/* Whether @address is in a binary's static data. Call it after user_stack() for the same @time. */
bool user_variable_at(struct user_stacks *stacks, uint32_t pid, uint64_t time, uint64_t address,
		      struct user_variable *variable);

/*
 * The frame id of the first user frame outside libc, the loader, the allocators and Go's
 * runtime; else "[dynamic loader]" or the outermost user frame; else 0.
 */
uint32_t user_caller(uint32_t stack);

/* Whether malloc() or one of its kin is on @stack. */
bool user_is_in_allocator(uint32_t stack);

/* Whether its binary is libc, the loader or an allocator. */
bool user_is_runtime(const struct frame *frame);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Strings, frames, stacks and tasks, each stored once until names_forget()
 * and known by a number. Equal things have equal numbers, whichever source
 * they came from. Numbers count up from 1; 0 means "none".
 *
 * For the main thread only.
 */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include <stddef.h>
#include <stdint.h>

#define FRAME_KERNEL 0x1
#define FRAME_MARKER 0x2 /* no code, but a remark such as "[cut]" */
#define FRAME_UNNAMED 0x4 /* no symbol or JIT map covers it */
#define FRAME_LATE 0x8 /* in no stack: the name of the frames that have its @jit and @address */

struct frame {
	uint32_t function; /* string: its name or, failing that, "object+0xoffset" */
	uint32_t object; /* string: the base name of the binary, or the kernel module */
	uint32_t file; /* string: the source file */
	uint32_t line;
	uint32_t flags;

	/* These are for naming it later, and are gone from the frames that views get. */
	uint32_t remark; /* string: why debug info could not be read, as "cause; cure" */
	uint32_t build_id; /* string, in hex, if a debug file could tell more */
	uint32_t jit; /* of JIT code without a name: a number for its process */
	uint64_t address; /* with either of those two: in the binary, or in the process */
};

struct task {
	uint32_t pid; /* 0 with a comm: an idle task, or several processes in the totals */
	uint32_t tid;
	uint32_t comm; /* string */
	uint32_t process_comm; /* string */
	uint32_t cgroup; /* string: its path */
	uint32_t cgroup_name; /* string: of its container or its systemd unit, if it is in one */
};

/* Strings hold any bytes but NUL. NULL is 0, and 0 is NULL. */
uint32_t string_id(const char *text);
uint32_t string_id_len(const char *text, size_t max_length);
const char *string_get(uint32_t id);

uint32_t frame_id(const struct frame *frame);
uint32_t marker_frame_id(const char *remark);
const struct frame *frame_get(uint32_t id);

/* Frames are innermost first. The empty stack is 0. */
uint32_t stack_id(const uint32_t *frames, size_t count);
const uint32_t *stack_get(uint32_t id, size_t *count);

uint32_t task_id(const struct task *task);
const struct task *task_get(uint32_t id);

/* Frees them all. Whatever holds a number or a pointer from before must be dropped first. */
void names_forget(void);

/* Changes with each of those, for caches that outlive them. It is never 0. */
uint32_t names_generation(void);

#endif

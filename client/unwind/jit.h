/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a JIT compiler lists in /tmp/perf-PID.map. */
#ifndef UNWIND_JIT_H
#define UNWIND_JIT_H

#include "model/run.h"

#define USER_JIT_OBJECT "[jit]"

struct user_jit;

/*
 * Notes where the process's map will be, while the process is there to ask.
 * @started is when its program started, or 0 if that is unknown. These four
 * are for any thread.
 */
struct user_jit *user_jit_new(uint32_t pid, uint64_t started);
struct user_jit *user_jit_ref(struct user_jit *jit);
void user_jit_unref(struct user_jit *jit);

/* From @time on, whatever is written to the map comes from another program. */
void user_jit_end(struct user_jit *jit, uint64_t time);

/*
 * The rest is for the main thread. This gives the frame id for a sample taken at @time. Without a
 * name, that is an address, and user_jit_settle() will look again.
 */
uint32_t user_jit_frame(struct user_jit *jit, uint64_t time, uint64_t address);

bool user_jit_is_unsettled(const struct user_jit *jit);
bool user_jit_ended_before(const struct user_jit *jit, uint64_t time);

/* Reads the map once more, and adds to the late frames of @run what it now has names for. */
void user_jit_settle(struct user_jit *jit, struct run *run);

#endif

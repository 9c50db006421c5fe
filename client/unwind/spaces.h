/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each process had mapped for execution, at any recent time. For any thread.
 *
 * Changes are known from some moment on. What a process had before is its
 * "base", which is read from /proc and which its children share.
 */
#ifndef UNWIND_SPACES_H
#define UNWIND_SPACES_H

#include "unwind/jit.h"
#include "unwind/layout.h"

enum user_change_type {
	USER_MAP,
	USER_FORK, /* of a process, not a thread */
	USER_EXEC,
	USER_EXIT, /* of any thread */
	USER_GAP, /* changes may be missing, in any process */
};

struct user_change {
	enum user_change_type type;
	uint64_t time;
	uint32_t pid;
	uint32_t parent; /* USER_FORK */
	uint32_t tid; /* USER_EXIT */
	uint64_t until; /* USER_GAP */
	struct user_mapping mapping; /* USER_MAP; its times are not used */
};

enum user_answer {
	USER_MAPPED,
	USER_UNKNOWN,
	USER_BASE_UNREAD,
};

struct user_spaces;

struct user_spaces *user_spaces_new(void);
void user_spaces_free(struct user_spaces *spaces);

/* Changes come in time order. Returns a pid whose base should be read soon, or 0. */
uint32_t user_spaces_apply(struct user_spaces *spaces, const struct user_change *change);

/*
 * To read a base: take a ticket, which is 0 if there is no need; read /proc;
 * apply the changes up to that moment; hand in what was read.
 */
uint64_t user_spaces_ticket(struct user_spaces *spaces, uint32_t pid);
void user_spaces_set_base(struct user_spaces *spaces, uint32_t pid, uint64_t ticket,
			  const GArray *layout);

/* With USER_MAPPED, the caller gets a reference to mapping->file or, if that is NULL, to @jit. */
enum user_answer user_spaces_find(struct user_spaces *spaces, uint32_t pid, uint64_t time,
				  uint64_t address, struct user_mapping *mapping,
				  struct user_jit **jit);

/* Likewise for the code that is nearest below @address. It never has a base read. */
bool user_spaces_find_below(struct user_spaces *spaces, uint32_t pid, uint64_t time,
			    uint64_t address, struct user_mapping *mapping);

/* From now on, keeps track of the processes that descend from @pid, which is one of them. */
void user_spaces_follow(struct user_spaces *spaces, uint32_t pid);
bool user_spaces_is_followed(struct user_spaces *spaces, uint32_t pid);

#endif

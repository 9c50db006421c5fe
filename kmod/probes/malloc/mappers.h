/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_MALLOC_MAPPERS_H
#define ST_MALLOC_MAPPERS_H

#include "attach/hook.h"

struct genl_info;

/* On uprobe_mmap(). */
bool st_mappers_enter(struct st_call *call);

/* The rest needs the control lock. Opening does nothing if the watch has not asked for it. */
int st_mappers_open(unsigned int watch, const struct genl_info *info);
void st_mappers_close(unsigned int watch);

/* A watch of the current process's that has them open, or 0. */
unsigned int st_mappers_own_watch(void);

/* A uprobe has been added or removed, so the threads that are held may wait longer. */
void st_mappers_note_progress(void);

/* The watcher has dealt with the file of the thread that has @ticket, if it is not 0. */
void st_mappers_release(unsigned int watch, u64 ticket);

/* Whether a thread has run on in code that the watcher had not looked at. */
bool st_mappers_escaped(unsigned int watch);

#endif

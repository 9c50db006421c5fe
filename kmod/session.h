/* SPDX-License-Identifier: GPL-2.0 */
/* The settings: what set-rate has armed, and what a watch needs on top of that. */
#ifndef ST_SESSION_H
#define ST_SESSION_H

#include <linux/mutex.h>
#include <net/genetlink.h>

#include "samptrace_netlink.h"
#include "stream.h"

/* Time that passes only while something is armed. */
struct st_stopwatch {
	u64 elapsed;
	u64 started; /* 0 while it stands */
};

struct st_probe_state {
	u32 rate; /* as armed, or 0 */
	u32 current_rate; /* in force, or 0 */
	u32 floor; /* the guard's rate while that is in force, or 0 */
	bool attached;
	/* Since the reset. */
	u32 min_rate, max_rate, max_floor;
	struct st_stopwatch armed;
	u64 events_before, missed_before;
};

struct st_watch {
	u32 port; /* of its netlink socket; 0 if there is no watch */
	pid_t pid;
	u32 probes;
	u32 rate; /* or 0 */
	u32 max_floors[SAMPTRACE_PROBES];
	u64 started;
	u64 frozen; /* when, or 0 */
	u64 missed; /* at the start, and once frozen, since the start */
};

struct st_session {
	struct st_probe_state probes[SAMPTRACE_PROBES];
	struct st_stopwatch armed;
	struct st_watch watch;
	bool holds_ftrace;
};

/* Guards st_session, and is held for all of the functions below. */
extern struct mutex st_session_lock;
extern struct st_session st_session;

/* From the attributes of SAMPTRACE_CMD_SET_RATE. */
int st_session_set_rate(const struct genl_info *info);
void st_session_reset(void);

/* For each probe, a rate below which it is not run until it is next set; or 0. */
void st_session_set_floors(const u32 *floors);

/* From the attributes of SAMPTRACE_CMD_WATCH. */
int st_session_watch(const struct genl_info *info);
void st_session_set_watch_rate(u32 rate);
void st_session_freeze(void);
void st_session_unwatch(void);
u64 st_session_watch_missed(void);

/* Lets go of another module's functions. */
void st_session_module_going(const struct module *module, bool only_init);

/* Detaches everything. */
void st_session_close(void);

static inline u64 st_stopwatch_read(const struct st_stopwatch *watch, u64 now)
{
	return watch->elapsed + (watch->started ? now - watch->started : 0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The session is all of the settings: what set-rate has armed, and what the watches add to that. */
#ifndef ST_SESSION_H
#define ST_SESSION_H

#include <net/genetlink.h>

#include "core/clock.h"
#include "core/outputs.h"

/* Times in which a probe was on and saw less than all. A set of them is a u8. */
enum st_gap {
	ST_GAP_KPROBES_OFF,
	ST_GAP_HOOK_LOST,
	ST_GAP_PAUSE,
	ST_GAPS
};

struct st_probe_state {
	u32 rate; /* as armed, or 0 */
	u32 rates[ST_OUTPUTS]; /* in force, or 0 */
	u32 current_rate; /* the finest of those */
	u32 guard_rate; /* set by the overhead guard, while that overrides a lower one; or 0 */
	bool is_guarded; /* the totals asked for a lower one */
	/* Since the reset. */
	u32 min_rate, max_rate, max_guard_rate;
	u8 gaps;
	bool unsampled; /* one that covers it has been armed without it */
	struct st_stopwatch armed;
	u64 events_before, missed_before;
};

struct st_watch {
	u32 port; /* of its netlink socket; 0 if there is no watch */
	pid_t pid;
	unsigned int output;
	bool has_own_directory;
	unsigned long probes;
	u32 rate; /* or 0 */
	u32 max_guard_rates[SAMPTRACE_PROBES];
	u8 gaps[SAMPTRACE_PROBES];
	u64 started;
	u64 frozen; /* when, or 0 */
	u64 missed; /* at the start, and once frozen, since the start */
};

struct st_session {
	struct st_probe_state probes[SAMPTRACE_PROBES];
	struct st_stopwatch armed;
	u64 reset_time;
	struct st_watch watches[SAMPTRACE_MAX_WATCHES];
	bool holds_ftrace; /* as long as any probe is attached */
	bool paused;
};

void st_session_init(void);

/* This and all below need the control lock. */
extern struct st_session st_session;

/* clang-format off */
#define for_each_watch(watch) \
	for ((watch) = st_session.watches; (watch) < st_session.watches + SAMPTRACE_MAX_WATCHES; (watch)++) \
		if (!READ_ONCE((watch)->port)) {} else
/* clang-format on */

/* That socket's, or NULL. Without the lock, the answer is only a hint. */
struct st_watch *st_watch_of_port(u32 port);

/* That socket's, or else one of the current process's, or NULL. */
struct st_watch *st_watch_of_sender(u32 port);

/* The set in a SAMPTRACE_ATTR_PROBES, which has 4 bytes or 8. */
static inline unsigned long st_get_probes(const struct nlattr *attr)
{
	return nla_len(attr) == sizeof(u64) ? nla_get_u64(attr) : nla_get_u32(attr);
}

/* From the attributes of SAMPTRACE_CMD_SET_RATE. */
int st_session_set_rate(const struct genl_info *info);
void st_session_reset(void);

struct st_counts {
	u64 events, missed;
};

/* Since the reset. */
struct st_counts st_session_counts(enum samptrace_probe id);

/* For each probe, a rate below which it is not run until it is next set; or 0. */
void st_session_set_guard_rates(const u32 *guard_rates);

/* From the attributes of SAMPTRACE_CMD_WATCH. */
int st_session_watch(const struct genl_info *info);
void st_session_set_watch_rate(struct st_watch *watch, u32 rate);

/* Ends the writing, so that the watcher can drain its files against final counts. */
void st_session_freeze(struct st_watch *watch);
void st_session_unwatch(struct st_watch *watch);
u64 st_session_watch_missed(const struct st_watch *watch);

/* Lets go of another module's functions. */
void st_session_module_going(const struct module *module, bool only_init);

/* Notes the gaps since the last call. It is due before anything that reads or changes the session. */
void st_session_check_hooks(void);

/* While paused, the hooks stay but no event goes anywhere. */
void st_session_pause(bool paused);

/* Detaches everything. The watches are frozen, and stay for their processes to drain. */
void st_session_stop(void);

/* Likewise, and ends the watches. */
void st_session_close(void);

#endif

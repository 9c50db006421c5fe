/* SPDX-License-Identifier: GPL-2.0 */
/* How a probe describes itself. docs/adding-a-probe.md goes through an example. */
#ifndef ST_PROBE_H
#define ST_PROBE_H

#include "attach/hook.h"
#include "attach/tracepoint.h"
#include "core/clock.h"
#include "core/route.h"
#include "core/totals.h"

struct genl_info;

struct st_snapshot {
	unsigned int watch;
	u64 began_after, began_by;
};

static inline bool st_snapshot_wants(const struct st_snapshot *snapshot, u64 began)
{
	return began > snapshot->began_after && began <= snapshot->began_by;
}

/*
 * What a probe does besides handling events. All are optional, and all but init(), exit() and
 * catch_up() run under the control lock. Probes may share one of these structures, and
 * each step is then taken once for all of them. The question has_targets() is asked
 * for each.
 */
struct st_probe_ops {
	/* As the module is loaded, and unloaded. */
	int (*init)(void);
	void (*exit)(void);

	/*
	 * For a request that gives the probe a new @output, and may say what to trace.
	 * prepare() comes before the hooks are attached, and commit() once nothing can fail.
	 */
	int (*prepare)(const struct genl_info *info, unsigned int output);
	void (*commit)(const struct genl_info *info, unsigned int output);
	/*
	 * Takes from @output what @info names, or all if that is NULL. It also undoes a
	 * prepare() that has had no commit(), and with an @output of 0 does only that. It
	 * may be called although prepare() has failed, or was never reached.
	 */
	void (*drop)(const struct genl_info *info, unsigned int output);
	/* Another module's code is going. */
	void (*drop_module)(const struct module *module, bool only_init);
	/* Whether requests have left anything for @output to trace. */
	bool (*has_targets)(unsigned int output);

	/*
	 * For a probe whose targets have rates of their own, as it is routed to @output. None is
	 * to run below @floor, and @watch_rate may be 0. Returns the lowest that was asked for.
	 */
	u32 (*set_rates)(unsigned int output, u32 watch_rate, u32 floor);

	/*
	 * These four may write to the watch's stream. watch_finishing() is for what takes long: it comes
	 * before watch_ending(), and only if the watcher itself ends the watch. The last is for SAMPTRACE_CMD_SNAPSHOT.
	 */
	void (*watch_started)(unsigned int watch);
	void (*watch_finishing)(unsigned int watch);
	void (*watch_ending)(unsigned int watch);
	void (*snapshot)(const struct st_snapshot *snapshot);

	/*
	 * For a probe that counts events late. catch_up() counts those that have ended, before the
	 * totals are read, reset or routed anew. It must not hang on a CPU that is stuck.
	 */
	void (*catch_up)(void);
	/* The routes have changed, and no handler still goes by the old ones. */
	void (*rerouted)(void);
};

struct st_probe {
	struct st_table *table; /* NULL if it has no totals, and runs only in a watch */
	struct st_hook_set *sets;
	unsigned int set_count;
	struct st_tracepoint *const *tracepoints; /* attached in this order, after the sets */
	unsigned int tracepoint_count;

	/* Hooks that other probes use too. Whoever defines such a set resolves it. */
	struct st_hook_set *const *shared;
	unsigned int shared_count;

	/* Why this kernel cannot have it, or NULL. A missing hook or tracepoint is a reason too. */
	const char *obstacle;
	/* Why a lock probe takes no samples on this kernel, or NULL. */
	const char *waits_only;
	/*
	 * Runs once the hooks are attached, before the probe has an output, and returns what it
	 * does not see, or NULL. A probe that has this carries on without a missing hook.
	 */
	const char *(*self_test)(enum samptrace_probe probe);
	/* What it has found by now that @output does not see, or NULL. */
	const char *(*unseen)(unsigned int output);
	/* Earlier probes, whose samples it takes in place of drawing its own. */
	unsigned long follows;
	/* Other probes, whose shared hooks' events it takes as well. */
	unsigned long covers;
	/* Before the first hook is attached, and after the last has gone. */
	int (*open)(void);
	void (*close)(void);
	const struct st_probe_ops *ops;
};

#define ST_DECLARE_PROBE(number, name) extern const struct st_probe st_##name##_probe;
SAMPTRACE_EACH_PROBE(ST_DECLARE_PROBE)

/*
 * Defines the probe that has this @name in SAMPTRACE_EACH_PROBE. @sources says where its
 * events come from: one of the macros below, or ops that attach something else.
 * Further arguments set the other members.
 */
#define ST_DEFINE_PROBE(name, totals, sources, ...)                    \
	static_assert(sizeof(st_##name##_probe), "it is in the list"); \
	const struct st_probe st_##name##_probe = { .table = totals, sources, __VA_ARGS__ }

#define ST_NEEDS(option) .obstacle = IS_ENABLED(option) ? NULL : "this kernel lacks " #option

#define ST_SET_ARRAY(array) .sets = array, .set_count = ARRAY_SIZE(array)
#define ST_SETS(...) ST_SET_ARRAY(((struct st_hook_set[]){ __VA_ARGS__ }))
#define ST_SHARED(...)                                          \
	.shared = (struct st_hook_set *const[]){ __VA_ARGS__ }, \
	.shared_count = sizeof((struct st_hook_set *[]){ __VA_ARGS__ }) / sizeof(void *)
#define ST_TRACEPOINTS(...)                                            \
	.tracepoints = (struct st_tracepoint *const[]){ __VA_ARGS__ }, \
	.tracepoint_count = sizeof((struct st_tracepoint *[]){ __VA_ARGS__ }) / sizeof(void *)

#endif

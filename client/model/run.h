/* SPDX-License-Identifier: GPL-2.0 */
/* What is known about one run as a whole: the totals, a watch or a recording. */
#ifndef MODEL_RUN_H
#define MODEL_RUN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "samptrace_netlink.h"
#include "samptrace_record.h"

/* Sets of probes, of keys and of filters have a bit for each member. */
#define BIT(n) (1ull << (n))
#define ALL_PROBES UINT64_MAX
G_STATIC_ASSERT(SAMPTRACE_PROBES <= SAMPTRACE_MAX_PROBES && SAMPTRACE_MAX_PROBES == 64);

extern const char *const probe_names[SAMPTRACE_PROBES];

/* "mutex, mmap", or "" for none. The caller frees it. */
char *list_probes(uint64_t probes);

struct run_probe {
	uint32_t min_rate; /* 0 if the probe did not run */
	uint32_t max_rate;
};

/* The names in these two are interned by GLib. */
struct run_argument {
	const char *name;
	uint64_t bound; /* no value that was skipped is further from 0 */
	bool is_watched; /* large values were always taken, so the bound is not just the type's */
	bool is_key; /* its values are there, and not only their sum */
	bool is_number;
};

/* A tracepoint, or a function that had its arguments captured or its calls timed. */
struct run_target {
	const char *name;
	uint32_t probe;
	uint32_t
		max_rate; /* at which it skipped events, 1 if it skipped none, or 0 for its probe's */
	bool timed, has_failures;
	uint32_t count;
	struct run_argument arguments[SAMPTRACE_MAX_ARGUMENTS];
};

/* The time that one source covers. */
struct run_period {
	int64_t start; /* ns since 1970; 0 if it is not known */
	uint64_t duration;
};

/* What --from and --to have chosen. Zeroed, it is the whole run. */
struct run_slice {
	bool is_set, of_several;
	uint64_t from, to; /* from the start of each source; neither is past the longest's end */
	uint64_t whole_duration;
};

struct run {
	char *host;
	char *kernel;
	char *architecture;
	char *release; /* of samptrace */
	char *scope; /* the command and the filters in words; NULL for the whole system */
	char *waits_only_reason;
	char *trigger; /* why a flight recorder saved it, or NULL */
	uint64_t trigger_time; /* when that was seen, from the start */
	int64_t started; /* seconds since 1970 */
	int64_t started_ns; /* the same, exactly; 0 in older recordings, and in the totals */
	uint64_t duration; /* ns */
	bool has_gaps; /* it leaves out time in which nothing was armed, so no clock goes with it */
	struct run_slice slice; /* if it is set, the times above are the slice's */
	uint32_t
		command_hash; /* of CMD and its arguments; 0 if none, unknown, or runs differ in it */
	uint32_t cpus;
	uint32_t page_size; /* 0 for runs that differ in it */
	uint64_t produced; /* records, by the module's count */
	uint64_t records; /* read from the module */
	uint64_t dropped; /* records that found a buffer full */
	uint64_t missed; /* events that the module could not take */
	bool unseen; /* it lacks events in a number that is not known; a warning says which */
	bool cut_short; /* its recording ends before the run did */
	bool stacks_shed; /* some samples lack their user stacks, for want of room */
	bool command_failed; /* CMD ended with an error, or by a signal */
	bool has_usage; /* the next two were measured */
	uint64_t tasks_started; /* processes and threads, on the whole machine even with a CMD */
	uint64_t cpu_time; /* ns; the whole machine's, unless the next is set */
	bool cpu_time_is_commands; /* it is that of CMD, and of the descendants that were waited for */
	bool sample_stacks; /* uncontended lock samples have stacks */
	bool slow_maps; /* the mmap probe took calls by their length too */
	uint64_t waits_only; /* lock probes that have waits, but no samples or too few */
	struct run_probe probes[SAMPTRACE_PROBES];
	GPtrArray *warnings; /* strings; NULL if there are none */
	GArray *targets; /* likewise; one name may come several times */
	GArray *late_frames; /* ids of frames with FRAME_LATE, as uint32_t; likewise */
	GArray *periods; /* of the sources that run_add() has put together; likewise */
};

/* Adds a warning, unless the run has the same one already. */
void run_warn(struct run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

void run_add_late_frame(struct run *run, uint32_t frame);

void run_add_target(struct run *run, const struct run_target *target);

/* The one after @target, or the first if that is NULL, of @probes. A NULL @name stands for any. */
const struct run_target *run_next_target(const struct run *run, const struct run_target *target,
					 uint64_t probes, const char *name);

#define for_each_run_target(target, run, probes, name) \
	for (target = NULL; (target = run_next_target(run, target, probes, name));)

/* NULL if it has none of that name, or if @name is. */
const struct run_argument *run_target_argument(const struct run_target *target, const char *name);
uint32_t run_target_rate(const struct run *run, const struct run_target *target);

/* The highest N of 1 in N among @probes, for the target of that @name or, with NULL, for any. */
uint32_t run_max_rate(const struct run *run, uint64_t probes, const char *name);

static inline uint64_t run_lost(const struct run *run)
{
	return run->dropped + run->missed;
}

static inline bool run_is_incomplete(const struct run *run)
{
	return run_lost(run) || run->unseen || run->cut_short;
}

/* Whether "nothing lost" would be untrue, though the counts may be whole. */
static inline bool run_lacks_anything(const struct run *run)
{
	return run_is_incomplete(run) || run->stacks_shed;
}

void run_set_start(struct run *run, int64_t ns_since_1970);

/* In ns since 1970, or 0 if unknown. Of several sources, the first start and the last end. */
int64_t run_start_time(const struct run *run);
int64_t run_end_time(const struct run *run);

/*
 * Makes a sum from run_add() describe only that time of each of its sources. A @to of 0 is the end.
 * Call it once, after the tables have been made, since they go by the whole run.
 */
void run_slice(struct run *run, uint64_t from, uint64_t to);

void run_warn_of_losses(struct run *run);
/* Of what differs between the machines that @run adds up, if that shows in events of @probes. */
void run_warn_of_machines(struct run *run, uint64_t probes);

void run_add_waits_only(struct run *run, uint64_t probes, const char *reason);
/* The wait probe, whose rates are known by now, has stood in for these lock probes. */
void run_add_unsampled(struct run *run, uint64_t probes, const char *reason);
/* What the kernel cannot tell, though nothing is amiss; or NULL. The caller frees it. */
char *run_note(const struct run *run);

/* Widens the range of rates in @probe, unless @max_rate is 0. */
void run_probe_add(struct run_probe *probe, uint32_t min_rate, uint32_t max_rate);
/* The probes that ran. */
uint64_t run_probes(const struct run *run);

/* Makes @total, which starts zeroed, stand for @run too. Times add up, and so do hosts' CPUs. */
void run_add(struct run *total, const struct run *run);

void run_add_scope(struct run *run, const char *scope);

void run_clear(struct run *run);

#endif

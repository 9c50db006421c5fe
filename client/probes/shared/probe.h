/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a probe describes itself. probes/syscall.c is a small example.
 *
 * A record is what the module writes. A decoder makes an event of it, in which numbers have become
 * names; recordings store events. A view adds events up into rows.
 */
#ifndef PROBES_SHARED_PROBE_H
#define PROBES_SHARED_PROBE_H

#include "analysis/lists.h"
#include "source/resolve.h"

/* What the module has to be told, beside the probe's number. */
enum probe_target {
	TARGET_NONE,
	TARGET_FUNCTIONS, /* kernel functions, which people give as PROBE:NAME */
	TARGET_TRACEPOINTS, /* likewise */
	TARGET_ALLOCATORS, /* those of the chosen processes, so it works only in a watch */
};

struct probe {
	const char *help; /* its lines in set-rate --help, of up to 68 columns */
	struct view *view;
	const struct event_kind *kinds; /* ends with an empty one */
	const struct decoder *decoders; /* likewise */

	/* The rest is optional. */
	bool user_stacks; /* its records can have them */
	bool only_in_watch; /* it has no totals */
	struct view *joint_view; /* a second one, which borrows from other probes */
	enum probe_target target;
	const char *family; /* a name for several in a row, which share their help */
	uint64_t needs; /* these are armed with it, unless one of them is */
	const char *blind_spots; /* lines for status */
};

/* For a view's worst: its longest calls. @what is the key that tells them apart. */
#define SLOWEST_CALLS(name, what)                                                               \
	{                                                                                       \
		name "_worst", "The slowest calls",                                             \
			KEY_LIST(KEY_HOST, what, KEY_ERRNO, KEY_THREAD, KEY_CALLER, KEY_STACK), \
			"TOOK"                                                                  \
	}

static inline bool takes_names(const struct probe *probe)
{
	return probe->target == TARGET_FUNCTIONS || probe->target == TARGET_TRACEPOINTS;
}

/* The macros below take what is needed by position or by name, so that nothing can be left out. */
/* clang-format off */

/* @name is as in SAMPTRACE_EACH_PROBE(). The file must have kinds[] and decoders[]. */
#define DEFINE_PROBE(name, view, help, ...) \
	const struct probe name##_probe = { "" help, &view##_view, kinds, decoders, __VA_ARGS__ }

/*
 * The file must have take(), columns[], metrics[] and counters[]. @sort_ names a column. The keys
 * are KEY_LIST()s; @totals is TOTALS() with those that the totals have, or NO_TOTALS.
 */
#define DEFINE_VIEW(name_, title_, sort_, default_keys_, totals, event_keys_, ...)               \
	struct view name_##_view = {                                                             \
		.name = #name_, .title = "" title_, .sort[0] = "" sort_,                         \
		.default_keys = default_keys_, .total_keys = totals, .event_keys = event_keys_,  \
		.take = take, .columns = columns, .metrics = metrics, .counters = counters,      \
		__VA_ARGS__                                                                      \
	}

/* The file must then have add_total() too. */
#define TOTALS(...) KEY_LIST(__VA_ARGS__), .add_total = add_total
#define NO_TOTALS { .count = 0 }

/* clang-format on */

#endif

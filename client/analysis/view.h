/* SPDX-License-Identifier: GPL-2.0 */
/* A view: which events it counts, what it adds up, and the columns it makes of that. */
#ifndef ANALYSIS_VIEW_H
#define ANALYSIS_VIEW_H

#include "analysis/distribution.h"
#include "analysis/estimate.h"
#include "analysis/filter.h"

#define MAX_SUMS 12
#define MAX_DISTRIBUTIONS 2

/* What a row adds up. Each view has its own use for the slots. */
struct tally {
	struct sum sums[MAX_SUMS];
	struct distribution times[MAX_DISTRIBUTIONS];
	uint64_t probes; /* whose sampling the row is subject to */
	uint64_t
		waits_only; /* probes that gave it waits, from a source where they have no samples */
	uint32_t target; /* string: the one tracepoint or function that the row is for, or 0 */
	bool overflow;
	bool has_idle, has_other; /* events that are idle waiting, and ones that are not */
	bool is_own; /* all its events are of samptrace's own threads and locks */
	bool is_unasked; /* and they were not asked for, so that people are not shown them */
};

/* What makes a row, where a format decides that. */
enum grouping {
	GROUP_AS_ASKED,
	GROUP_STACKS, /* and then by as much of the stack as the source has */
	GROUP_TIME, /* by time alone, in steps that suit the run's length */
	GROUP_KINDS, /* by the view's kind_keys */
	GROUP_NAMES, /* by its name_keys */
	GROUP_NAMES_AND_KINDS, /* by both, if it has names_by_kind */
	GROUP_CGROUPS, /* by cgroup, and by its kind_keys unless it has cgroups_lack_kinds */
};

#define TOP_NOT_GIVEN UINT32_MAX
#define DEFAULT_PAGE_ROWS 2000

/* What was asked for. */
struct query {
	struct key_list by; /* empty for the view's own */
	struct filter filter;
	uint64_t captured; /* the keys of --arg */
	enum key sum; /* an argument's, or 0 */
	bool latency;
	const char *sort; /* or NULL */
	uint32_t top; /* 0 for all */
	uint64_t interval, from, to; /* 0 where not given */
	bool from_totals;
	bool several_runs;
	bool split_by_probes; /* parts have probes_of() and the target after the caller in their keys */
	uint32_t worst; /* how many of the longest waits to list */
	bool for_people;
	bool for_page; /* its stacks are merged to a bounded number of paths */
	bool by_time; /* for a page: rows are split by the steps of its timeline too */
	bool for_heap_profile; /* a view's sort_if_known applies, as it does for people */
	bool wide;
	bool in_one_table; /* even for people, idle rows get no table of their own */
	bool with_own; /* tables for people have samptrace's own threads and locks too */
	bool with_idle; /* for explain: idle waiting counts as a stall */
	bool of_command; /* likewise: only the threads of the watch's CMD are chosen */
	uint64_t slow; /* --slow, or 0 */
	bool histogram;
	uint32_t histogram_rows; /* how many rows get one; 0 for the usual number */
	enum grouping grouping;
};

/* The keys of all the arguments that it needs, and of those that must be numbers. */
uint64_t query_arguments(const struct query *query);
uint64_t query_numbers(const struct query *query);

static inline bool tally_is_idle(const struct tally *tally)
{
	return tally->has_idle && !tally->has_other;
}

/* All but the sums, the distributions, and whose it is. */
static inline void tally_merge_facts(struct tally *to, const struct tally *tally)
{
	to->probes |= tally->probes;
	to->waits_only |= tally->waits_only;
	to->target = tally->target ?: to->target;
	to->overflow |= tally->overflow;
	to->has_idle |= tally->has_idle;
	to->has_other |= tally->has_other;
}

/* In ns from the start of the run. */
struct stretch {
	uint64_t start, end;
};

static inline struct stretch stretch_before(uint64_t end, uint64_t length)
{
	return (struct stretch){ end - MIN(length, end), end };
}

/* A row, and all that its cells can depend on. */
struct row_facts {
	const struct tally *tally;
	const struct run *run;
	const struct query *query;
	uint64_t keys; /* a bit for each */
	uint32_t top_caller; /* frame */
	uint64_t wall_time; /* that the row covers, or 0 */
	uint64_t run_time; /* of its thread or process, or 0 */
};

/* When a table for people has a column. The one it is sorted by is always there. */
enum showing {
	SHOW_ALWAYS,
	SHOW_WIDE,
	SHOW_IF_KNOWN, /* some row has it */
	SHOW_IF_NONZERO,
};

struct view_column {
	struct column column;
	struct cell (*cell)(const struct row_facts *row, unsigned int argument);
	unsigned int argument;
	enum showing showing;
	const char *alias; /* for --sort, where perf has another word */
};

/* A column that diff can compare. Its value is a plain total of sums, made by sum_add(). */
struct view_metric {
	const char *column; /* whose unit says whether it is a count, bytes or a time */
	uint32_t sums; /* a bit for each slot */
	bool by_default;
	bool timing; /* a count that depends on how tasks happen to interleave, as times do */
	uint64_t exact_unless; /* if not 0, nothing is left to sampling unless by these keys */
	double most; /* if sampled by size: no sample of a smaller value stands for more */
};

/* A list of single events; see lists.h. */
struct list_kind {
	const char *name; /* or NULL, if the view has no such list */
	const char *heading;
	struct key_list keys;
	const char *title; /* of their lengths, unless that is WAIT */
	const char *uncounted; /* what one is called, if the view's rows do not have it */
};

struct aggregate;

/* A probe makes its view with DEFINE_VIEW(), which leaves only the optional members to be named. */
struct view {
	const char *name;
	const char *title; /* for people */
	uint64_t probes; /* whose events it gets; view_register() adds to them */
	uint64_t borrows; /* it needs these too, and gets their events */
	uint64_t also_takes; /* it gets the events of these, and can do without */
	bool only_when_named; /* it repeats what other views show */
	uint64_t only_by_name; /* those of them that are never armed unasked */
	uint64_t keys; /* all that it has; view_register() fills this in */
	struct key_list default_keys;
	/* Those that the totals have, and those that need events. --help keeps their order. */
	struct key_list total_keys, event_keys;
	const struct key_kind *own_keys; /* optional; ends with an empty one */
	/* For counters: keys that have few values, and ones that name who is behind the events. */
	struct key_list kind_keys, name_keys;
	bool names_by_kind; /* it has counters by both too */
	bool cgroups_lack_kinds; /* the module's rows of cgroups alone do not tell kinds apart */
	const struct counter *counters; /* ends with an empty one */
	const struct view_column *columns; /* likewise */
	const char *sort[2]; /* by default, and among equals */
	const char *sort_if_known; /* optional: for people, it comes before those if a row has it */
	unsigned int rank[2]; /* the sums that rank callers that are equal in the sort column */
	struct column histogram_of; /* what times[0] holds; no name if nothing */
	unsigned int histogram_negatives; /* if not 0, the sum that counts what is below 0 */
	enum key target_key; /* if not 0, its events have arguments, and this key has their name */
	const char *footnote;
	const char *no_stacks; /* what top says to empty rows by stack, unless it has --stacks */
	/* Optional: one of its probes that costs more, and is armed only for what needs it. */
	struct {
		uint64_t probe;
		uint64_t keys;
		const char *column_prefix;
		const char *warning; /* if those keys are used without it */
		const char *footnote; /* in place of the view's, if it has taken only a sample */
	} costly;
	const struct view_metric *metrics; /* the main one first; ends with an empty one */
	/*
	 * For a view with several probes: those without which @event is not seen. Such a view
	 * also sets tally->probes itself.
	 */
	uint64_t (*probes_of)(const struct event *event);

	struct list_kind waiting, worst;
	/* Optional: whether an event that it counts is only a wait for work. */
	bool (*is_idle)(const struct event *event);
	bool idle_comes_last; /* for programs too */
	/* Optional: which of the events that it gets can fire a trigger. */
	bool (*is_stall)(const struct event *event);

	/* Optional: when the time passed that @event adds to a sum, if not all through its duration. */
	struct stretch (*stretch_of)(const struct event *event, unsigned int sum);

	/* Gets every event of its kinds, filtered or not; aggregate_row() decides. */
	void (*take)(struct aggregate *aggregate, const struct event *event);
	void (*add_total)(struct tally *tally, const struct samptrace_header *total);
	/* With a target_key, after add_total(). @tally is NULL for a row that is filtered out. */
	void (*add_arguments)(struct aggregate *aggregate, struct tally *tally,
			      const struct event *keys, const struct samptrace_header *total);
	/* These three are optional. A source is the totals, a watch or one recording. */
	void (*end_source)(struct aggregate *aggregate);
	void (*add_tables)(struct aggregate *aggregate, GPtrArray *tables);
	void (*free_state)(void *state);
	/* Its state has no pointer into a tally, but at most part_of() one; see aggregate_row(). */
	bool keeps_no_tallies;
};

/* A probe has one view at most, and a few views join several probes. */
#define MAX_VIEWS (SAMPTRACE_PROBES + 4)

/* In the order of their registration. */
extern const struct view *views[MAX_VIEWS];
extern size_t view_count;

/* Has @probes feed @view, which is added to the views if it is new. */
void view_register(struct view *view, uint64_t probes);

/* Whether a run of @probes has all that @view needs. */
static inline bool view_is_fed(const struct view *view, uint64_t probes)
{
	return (view->probes & probes) && !(view->borrows & ~probes);
}

/* The probes to arm for rows by @keys, sorted by the column @sort, which may be NULL. */
uint64_t view_wanted_probes(const struct view *view, uint64_t keys, const char *sort);
/* The costly ones of all views. */
uint64_t costly_probes(void);

static inline const char *view_default_sort(const struct view *view, const struct query *query)
{
	return query->sum && view->target_key ? "sum" : view->sort[0];
}

/* The column that --sort means by @name, or NULL. */
const struct view_column *view_find_column(const struct view *view, const char *name);

/* Whether a sum over the rows of @column means something. */
bool view_column_adds_up(const struct view *view, const struct view_column *column);

/* The rate - 1 of the row's most sparsely sampled probe. */
double row_unseen(const struct row_facts *row);

/* Cells that several views have. The argument is a slot in sums or in times. */
struct cell cell_samples(const struct row_facts *row, unsigned int sum);
struct cell cell_count(const struct row_facts *row, unsigned int sum);
struct cell cell_min(const struct row_facts *row, unsigned int times);
struct cell cell_max(const struct row_facts *row, unsigned int times);
struct cell cell_p50(const struct row_facts *row, unsigned int times);
struct cell cell_p99(const struct row_facts *row, unsigned int times);
struct cell cell_top_caller(const struct row_facts *row, unsigned int unused);

/* A sum of bytes or times that were sampled by size, and always from @large up. */
struct cell cell_sized(const struct row_facts *row, unsigned int sum, double large);

/* A sum of durations. What was not seen is taken to be like what was. */
struct cell cell_time(const struct row_facts *row, unsigned int sum);

#endif

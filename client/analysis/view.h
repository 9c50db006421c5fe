/* SPDX-License-Identifier: GPL-2.0 */
/* A view: which events it counts, what it adds up, and the columns it makes of that. */
#ifndef ANALYSIS_VIEW_H
#define ANALYSIS_VIEW_H

#include "analysis/distribution.h"
#include "analysis/estimate.h"
#include "analysis/filter.h"

#define MAX_SUMS 10
#define MAX_DISTRIBUTIONS 2

/* What a row adds up. Each view has its own use for the slots. */
struct tally {
	struct sum sums[MAX_SUMS];
	struct distribution times[MAX_DISTRIBUTIONS];
	uint32_t probes; /* whose sampling the row is subject to */
	bool overflow;
};

/* What makes a row, where a format decides that. */
enum grouping {
	GROUP_AS_ASKED,
	GROUP_STACKS, /* and then by as much of the stack as the source has */
	GROUP_TIME, /* by time alone, in steps that suit the run's length */
	GROUP_KINDS, /* by the view's kind_keys */
	GROUP_NAMES, /* by its name_keys */
};

/* What was asked for. */
struct query {
	struct key_list by; /* empty for the view's own */
	struct filter filter;
	const char *sort; /* or NULL */
	uint32_t top; /* 0 for all */
	uint64_t interval, from, to; /* 0 where not given */
	bool from_totals;
	bool several_runs;
	bool split_by_probes; /* parts have probes_of() after the caller in their keys */
	uint32_t worst; /* how many of the longest waits to list */
	bool for_people;
	bool wide;
	bool histogram;
	uint32_t histogram_rows; /* how many rows get one; 0 for the usual number */
	enum grouping grouping;
};

/* A row, and all that its cells can depend on. */
struct row_facts {
	const struct tally *tally;
	const struct run *run;
	const struct query *query;
	uint32_t keys; /* a bit for each */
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
	uint32_t exact_unless; /* if not 0, nothing is left to sampling unless by these keys */
	double most; /* if sampled by size: no sample of a smaller value stands for more */
};

struct aggregate;

struct view {
	const char *name;
	uint32_t probes;
	uint32_t events; /* a bit for each kind that take() wants */
	uint32_t keys, total_keys; /* that events have, and that the totals have */
	struct key_list default_keys;
	/* For counters: keys that have few values, and ones that name who is behind the events. */
	struct key_list kind_keys, name_keys;
	const struct view_column *columns; /* ends with an empty one */
	const char *sort[2]; /* by default, and among equals */
	unsigned int rank[2]; /* the sums that make a caller a row's top one, likewise */
	struct column histogram_of; /* what times[0] holds; no name if nothing */
	const char *footnote;
	const struct view_metric *metrics; /* the main one first; ends with an empty one */
	/* Optional, for a view with several probes: those without which @event is not seen. */
	uint32_t (*probes_of)(const struct event *event);

	/* Gets every event of its kinds, filtered or not; aggregate_row() decides. */
	void (*take)(struct aggregate *aggregate, const struct event *event);
	void (*add_total)(struct tally *tally, const struct samptrace_header *total);
	/* These three are optional. A source is the totals, a watch or one recording. */
	void (*end_source)(struct aggregate *aggregate);
	void (*add_tables)(struct aggregate *aggregate, GPtrArray *tables);
	void (*free_state)(void *state);
};

extern const struct view locks_view, mmap_view, malloc_view;
extern const struct view switches_view, syscalls_view, funcs_view;

#define VIEWS 6
extern const struct view *const views[VIEWS];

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

/* SPDX-License-Identifier: GPL-2.0 */
/* What a report is before it has a format. */
#ifndef MODEL_TABLE_H
#define MODEL_TABLE_H

#include "model/names.h"
#include "model/run.h"

enum unit {
	UNIT_TEXT,
	UNIT_STACK,
	UNIT_ID, /* a number that is a name */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_TIME, /* ns from the start */
	UNIT_PERCENT,
	UNIT_REAL, /* an amount that need not be whole */
	UNIT_RATIO,
	UNIT_FLAG, /* true unless 0 */
};

struct column {
	const char *name; /* for programs, and for --sort */
	const char *title; /* for people */
	enum unit unit;
	bool is_estimate;
	bool hidden; /* from people; programs get every column */
	bool has_bar;
	bool is_key; /* it says which row this is */
	bool is_vital; /* a narrow terminal keeps it, as it does the keys */
	bool is_detail; /* and gives this up early */
	bool adds_up; /* the sum of its rows means something */
	bool is_level; /* an amount at a moment, which does not add up over time and is no rate */
	const char *heap_type; /* or NULL; its name in a heap profile, such as inuse_space */
};

/* Zeroed, it is "not measured". */
struct cell {
	bool known;
	bool is_number; /* UNIT_TEXT: the string is a whole number, which a double may not hold */
	uint32_t id; /* UNIT_TEXT: a string; UNIT_STACK: a stack */
	double value, low, high;
};

/* For the formats that do not treat all tables alike. */
enum role {
	ROLE_OTHER,
	ROLE_ROWS, /* a view's own table, or one metric of a diff */
	ROLE_STACKS, /* the same amounts again, by stack */
	ROLE_LEADERS, /* the largest of them again, by name */
	ROLE_LEADERS_BY_KIND, /* likewise; the last key is the kind */
	ROLE_CGROUPS, /* likewise, by cgroup and then by kind */
	ROLE_TIMELINE,
	ROLE_HISTOGRAM,
	ROLE_WAITING,
	ROLE_WORST,
	ROLE_IDLE, /* for people, the rows of a view that are idle waiting */
	ROLE_CHAIN, /* for people, one stall: each row has a time, a sentence, a place and a stack */
	ROLE_ROWS_BY_TIME, /* for a page, a view's rows again in each step of its timeline */
	ROLE_STACKS_BY_TIME, /* likewise */
};

/* On a busy machine someone is always waiting; people are shown only who is held up. */
#define NOTABLE_WAIT_MS 100

/* A column of a view as a Prometheus counter. */
struct counter {
	const char *column;
	const char *name; /* between the prefix and _total */
	bool for_leaders; /* it has twins by name and by cgroup */
	const char *help;
};

/* For the end of a counter's help. */
#define ESTIMATED " Estimated from samples."
#define EXACT " Exact."

struct table {
	char *name;
	char *heading; /* a line above it for people, or NULL */
	const char *footnote; /* likewise, below */
	GArray *columns;
	GPtrArray *rows; /* each an array of cells, one for each column */
	size_t left_out; /* rows past --top */
	bool is_extra; /* people need not be told that it is empty */
	enum role role;
	const char *view; /* its name, or NULL */
	const char *view_title; /* for a tab of the HTML page */
	const struct counter *counters; /* the view's; they end with an empty one */
	const char *subject; /* with ROLE_WAITING, what a row is, if no other table counts it */
	const struct column *measure; /* what a view is sorted by, or what a diff compares */
	bool is_main; /* of a diff: the measure is the one that its view is sorted by */
	uint64_t interval; /* the length of a step, in ns, if its rows go by time */
	struct table *nested; /* or NULL; its first column has the numbers of our rows, in order */
	bool has_overflow; /* one of the rows is for what found no room in the totals */
	bool lacks_own; /* samptrace's own events were left out, and the footnote says so */
	bool is_flame; /* flame_finish() made it */
	size_t merged; /* of such a table, the paths that were too thin to keep */
	const char *path_keys; /* likewise, the columns that its paths start with, between commas */
};

#define OWN_LEFT_OUT "samptrace's own threads and locks are left out; --own shows them."

struct document {
	struct run run;
	GPtrArray *tables; /* for programs, neighbours of one name are one table */
	const char *heading; /* lines for people in place of the run's summary, or NULL */
	bool is_wide; /* no terminal is too narrow for it */
	bool is_diff;
	double diff_seconds; /* of a mean new recording; 0 unless the amounts are rates */
};

struct table *table_new(const char *name);
void table_free(void *table);
void table_add_column(struct table *table, const struct column *column);
struct cell *table_add_row(struct table *table);

/* The index of the column, or -1. */
int table_find_column(const struct table *table, const char *name);

static inline struct column *table_column(const struct table *table, size_t index)
{
	return &g_array_index(table->columns, struct column, index);
}

static inline const struct cell *table_row(const struct table *table, size_t index)
{
	return table->rows->pdata[index];
}

/* In a document for counters. */
static inline bool table_has_counters(const struct table *table)
{
	return table->role == ROLE_ROWS || table->role == ROLE_LEADERS ||
	       table->role == ROLE_LEADERS_BY_KIND || table->role == ROLE_CGROUPS;
}

/* Whether any row has a value in the column, and whether any of those is an estimate. */
bool table_has_values(const struct table *table, size_t column);
bool table_has_estimates(const struct table *table, size_t column);

static inline struct cell number_cell(double value)
{
	return (struct cell){ .known = true, .value = value, .low = value, .high = value };
}

static inline struct cell id_cell(uint32_t id)
{
	return (struct cell){ .known = id, .id = id };
}

static inline struct cell text_cell(const char *text)
{
	return id_cell(string_id(text));
}

#define NO_CELL ((struct cell){ 0 })

/* "function (file:line)", as a string's number. */
uint32_t frame_label(uint32_t frame);

#endif

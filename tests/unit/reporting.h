/* SPDX-License-Identifier: GPL-2.0 */
/* Reports made from a command line and made-up events, and read by the names of their columns. */
#ifndef REPORTING_H
#define REPORTING_H

#include "analysis/report.h"
#include "checks.h"
#include "cmd/options.h"
#include "cmd/viewing.h"
#include "model/names.h"
#include "kinds.h"
#include "util/parse.h"

#define SECOND NS_PER_SECOND
#define PAGE 4096ULL

struct trial {
	char **argv;
	struct options options;
	struct report report;
};

enum trial_source {
	ONE_RUN,
	SEVERAL_RUNS,
	TOTALS
};

/* @line is a view and its options. Clear @trial whatever the result. */
static inline bool trial_init(struct trial *trial, const char *line, enum trial_source source,
			      GError **error)
{
	*trial = (struct trial){ 0 };
	assert_true(g_shell_parse_argv(line, NULL, &trial->argv, NULL));
	if (!options_parse(&trial->options, UINT_MAX, trial->argv, error) ||
	    !complete_query(&trial->options, error))
		return false;
	trial->options.query.several_runs = source == SEVERAL_RUNS;
	trial->options.query.from_totals = source == TOTALS;
	return report_init(&trial->report, parse_view(trial->argv[0], NULL),
			   SAMPTRACE_DEFAULT_PROBES, &trial->options.query, error);
}

static inline void trial_describe(struct trial *trial, const char *host, uint64_t duration,
				  uint32_t rate)
{
	struct run *run = &trial->report.source;

	run->host = g_strdup(host);
	run->duration = duration;
	run->cpus = 4;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (SAMPTRACE_DEFAULT_PROBES & BIT(id))
			run->probes[id] = (struct run_probe){ rate, rate };
	}
}

/* One run of 10 s. */
static inline void trial_begin(struct trial *trial, const char *line, uint32_t rate)
{
	assert_true(trial_init(trial, line, ONE_RUN, NULL));
	trial_describe(trial, "alpha", 10 * SECOND, rate);
}

static inline bool trial_read(struct trial *trial, const char *path)
{
	return read_recording(&trial->report, path, trial->options.debug_files, NULL);
}

static inline void trial_take(struct trial *trial, struct event event)
{
	report_take(&trial->report, &event);
}

static inline const struct table *trial_table(const struct trial *trial, const char *name)
{
	const GPtrArray *tables = trial->report.document.tables;

	for (size_t i = 0; i < tables->len; i++) {
		if (!strcmp(((struct table *)tables->pdata[i])->name, name))
			return tables->pdata[i];
	}
	print_error("there is no table %s\n", name);
	_fail(__FILE__, __LINE__);
	return NULL;
}

/* Returns the view's own table. */
static inline const struct table *trial_finish(struct trial *trial)
{
	report_end_source(&trial->report);
	report_finish(&trial->report, false);
	return trial_table(trial, trial->argv[0]);
}

static inline void trial_clear(struct trial *trial)
{
	report_clear(&trial->report);
	options_clear(&trial->options);
	g_strfreev(trial->argv);
}

static inline struct cell cell_at(const struct table *table, size_t row, const char *name)
{
	int column = table_find_column(table, name);

	if (column < 0 || row >= table->rows->len) {
		print_error("%s has no %s in row %zu\n", table->name, name, row);
		_fail(__FILE__, __LINE__);
	}
	return ((struct cell *)table->rows->pdata[row])[column];
}

/* NaN where it was not measured, which no assertion takes for a number. */
static inline double value_at(const struct table *table, size_t row, const char *name)
{
	struct cell cell = cell_at(table, row, name);

	return cell.known ? cell.value : NAN;
}

/* A column from top to bottom: "3 1 null". */
static inline char *column_of(const struct table *table, const char *name)
{
	GString *text = g_string_new(NULL);

	for (size_t row = 0; row < table->rows->len; row++) {
		struct cell cell = cell_at(table, row, name);

		g_string_append(text, row ? " " : "");
		if (!cell.known || cell.id)
			g_string_append(text, string_get(cell.id) ?: "null");
		else
			g_string_append_printf(text, "%.12g", cell.value);
	}
	return g_string_free(text, FALSE);
}

#define assert_column(table, name, wanted) assert_makes(column_of(table, name), wanted)

static inline uint32_t frame_named(const char *function)
{
	return frame_id(&(struct frame){ .function = string_id(function) });
}

static inline uint32_t task_named(uint32_t pid, uint32_t tid, const char *comm)
{
	return task_id(&(struct task){
		.pid = pid, .tid = tid, .comm = string_id(comm), .process_comm = string_id(comm) });
}

#define SAMPLE(lock, ...) \
	((struct event){ .kind = EVENT_LOCK_SAMPLE, .name = string_id(lock), __VA_ARGS__ })
#define WAIT(lock, ...)  \
	((struct event){ \
		.kind = EVENT_LOCK_WAIT, .name = string_id(lock), .weight = 1, __VA_ARGS__ })
#define MAP(...) ((struct event){ .kind = EVENT_MAP, __VA_ARGS__ })

#endif

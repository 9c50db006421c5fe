/* SPDX-License-Identifier: GPL-2.0 */
/* Documents for the tests of formats. */
#ifndef DOCUMENTS_H
#define DOCUMENTS_H

#include "reporting.h"

/* Quotes, a line break, a terminal's escape and half a character. */
#define AWKWARD "\"a\\\n\033[2J\xe6\x9c"

static inline char *written(const struct format *format, const struct document *document)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	format->write(document, out);
	assert_int_equal(fclose(out), 0);
	assert_true(g_utf8_validate(text, size, NULL));
	return text;
}

/* A report in which everything that the traced system names is AWKWARD. */
static inline char *awkward_report(const struct format *format)
{
	uint32_t name = string_id(AWKWARD);
	uint32_t frame = frame_id(&(struct frame){ .function = name, .file = name, .line = 3 });
	struct task task = {
		.pid = 1, .tid = 1, .comm = name, .process_comm = name, .cgroup = name
	};
	struct trial trial;
	char *text;

	assert_true(trial_init(&trial, "locks --by host,lock,thread,cgroup,caller,stack --worst 1",
			       ONE_RUN, NULL));
	trial_describe(&trial, AWKWARD, SECOND, 1);
	run_add_scope(&trial.report.source, AWKWARD);
	run_warn(&trial.report.source, "%s", AWKWARD);
	trial_take(&trial, WAIT(AWKWARD, .time = 9, .duration = 5, .task = task_id(&task),
				.caller = frame, .stack_weight = 1,
				.stack = stack_id((uint32_t[]){ frame, frame_named("outer") }, 2)));
	trial_finish(&trial);
	text = written(format, &trial.report.document);
	trial_clear(&trial);
	return text;
}

/* Two rows: an estimate under a wide name, and one that was not measured. */
static inline struct table *small_table(void)
{
	struct table *table = table_new("things");
	struct cell *cells;

	table_add_column(table, &(struct column){ "name", "NAME" });
	table_add_column(table, &(struct column){ "calls", "CALLS", UNIT_COUNT, true });
	table_add_column(table, &(struct column){ "pct", "%", UNIT_PERCENT, .hidden = true });
	table_add_column(table, &(struct column){ "bytes", "BYTES", UNIT_BYTES });
	cells = table_add_row(table);
	cells[0] = id_cell(string_id("日本語"));
	cells[1] = (struct cell){ true, .value = 1280, .low = 612.7, .high = 2349.2 };
	cells[2] = number_cell(0.00125);
	cells[3] = number_cell(0x1p40);
	cells = table_add_row(table);
	cells[0] = id_cell(string_id("b"));
	cells[3] = number_cell(0x1p37);
	return table;
}

/* Frees @table. */
static inline char *written_table(const struct format *format, struct table *table)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	struct run run = { .duration = 2 * SECOND, .cpus = 2, .dropped = 3, .probes[0] = { 8, 8 } };

	g_ptr_array_add(tables, table);
	return written(format, &(struct document){ .run = run, .tables = tables });
}

#endif

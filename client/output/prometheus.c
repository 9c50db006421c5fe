// SPDX-License-Identifier: GPL-2.0
/*
 * Prometheus's text format. Each view has counters by kind, which hold every
 * event, and samptrace_top_ ones by name for its largest rows. There is no row
 * for "the others": it would fall whenever a name rose out of it.
 */
#include <string.h>

#include "model/names.h"
#include "model/vocabulary.h"
#include "output/units.h"
#include "samptrace_version.h"
#include "util/parse.h"
#include "util/text.h"

#define ESTIMATED " Estimated from samples."
#define EXACT " Exact."

struct counter {
	const char *view, *column;
	const char *name; /* between the prefix and _total */
	bool for_leaders;
	const char *help;
};

/* clang-format off */
static const struct counter counters[] = {
	{ "locks", "acquisitions", "locks_acquisitions", true, "Lock acquisitions." ESTIMATED },
	{ "locks", "samples", "locks_samples", true, "Uncontended acquisitions that were sampled." },
	{ "locks", "contended", "locks_contended", true, "Acquisitions that had to wait." EXACT },
	{ "locks", "wait_total_ns", "locks_wait_seconds", true, "Time waited for locks." EXACT },
	{ "locks", "aborted", "locks_aborted", false, "Waits that ended without the lock." EXACT },
	{ "locks", "sleeps", "locks_sleeps", false, "Waits that left the CPU." EXACT },
	{ "locks", "spin_total_ns", "locks_spin_seconds", false,
	  "Time in waits that stayed on the CPU." EXACT },
	{ "locks", "hold_total_ns", "locks_hold_seconds", true, "Time that locks were held." ESTIMATED },
	{ "locks", "hold_samples", "locks_hold_samples", false, "Holds that were sampled." },
	{ "mmap", "calls", "mmap_calls", true, "Calls of mmap, munmap, mremap and brk." ESTIMATED },
	{ "mmap", "samples", "mmap_samples", true, "Mapping calls that were sampled." },
	{ "mmap", "failed", "mmap_failed", false, "Mapping calls that failed." ESTIMATED },
	{ "mmap", "mapped_bytes", "mmap_mapped_bytes", true, "Address space mapped." ESTIMATED },
	{ "mmap", "unmapped_bytes", "mmap_unmapped_bytes", false, "Address space unmapped." ESTIMATED },
	{ "mmap", "time_total_ns", "mmap_time_seconds", true, "Time in mapping calls." ESTIMATED },
	{ "malloc", "calls", "malloc_calls", true, "Calls of allocators." ESTIMATED },
	{ "malloc", "samples", "malloc_samples", true, "Allocator calls that were sampled." },
	{ "malloc", "requested_bytes", "malloc_requested_bytes", true, "Memory asked for." ESTIMATED },
	{ "switches", "switches", "switches", true, "Context switches." ESTIMATED },
	{ "switches", "samples", "switches_samples", true, "Context switches that were sampled." },
	{ "switches", "off_cpu_ns", "switches_off_cpu_seconds", true, "Time off the CPU." ESTIMATED },
	{ "syscalls", "calls", "syscalls_calls", true, "System calls." ESTIMATED },
	{ "syscalls", "samples", "syscalls_samples", true, "System calls that were sampled." },
	{ "syscalls", "failed", "syscalls_failed", false, "System calls that failed." ESTIMATED },
	{ "syscalls", "time_total_ns", "syscalls_time_seconds", true, "Time in system calls." ESTIMATED },
	{ "funcs", "calls", "funcs_calls", false, "Calls of probed kernel functions." ESTIMATED },
	{ "funcs", "samples", "funcs_samples", false, "Function calls that were sampled." },
};
/* clang-format on */

/* A backslash becomes \x5c, or two names could make one label, which fails the whole file. */
static void put_label(const char *name, const char *value, FILE *out)
{
	g_autoptr(GString) plain = g_string_new(value);
	g_autofree char *printable = NULL;

	g_string_replace(plain, "\\", "\\x5c", 0);
	printable = text_printable(plain->str);
	fprintf(out, "%s=\"", name);
	for (const char *at = printable; *at; at++)
		fprintf(out, "%s%c", *at == '\\' || *at == '"' ? "\\" : "", *at);
	fputc('"', out);
}

static void put_value(double value, enum unit unit, FILE *out)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (unit == UNIT_NS)
		fprintf(out, " %s\n",
			g_ascii_formatd(text, sizeof(text), "%.9f", value / NS_PER_SECOND));
	else
		fprintf(out, " %.0f\n", value);
}

static void put_family(const char *name, const char *help, const char *more_help, FILE *out)
{
	fprintf(out, "# HELP %s %s%s\n# TYPE %s %s\n", name, help, more_help, name,
		g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void put_labelled(const char *name, const char *label, const char *text, double value,
			 FILE *out)
{
	fprintf(out, "%s{", name);
	put_label(label, text, out);
	fputc('}', out);
	put_value(value, UNIT_COUNT, out);
}

static void put_single(const char *name, const char *help, double value, enum unit unit, FILE *out)
{
	put_family(name, help, "", out);
	fputs(name, out);
	put_value(value, unit, out);
}

static void put_keys(const struct table *table, const struct cell *cells, FILE *out)
{
	for (size_t i = 0; table_column(table, i)->is_key; i++) {
		fputc(i ? ',' : '{', out);
		put_label(table_column(table, i)->name, string_get(cells[i].id), out);
	}
	fputc('}', out);
}

static void put_counter(const struct table *table, const struct counter *counter, FILE *out)
{
	bool leaders = table->role == ROLE_LEADERS;
	g_autofree char *name =
		g_strconcat("samptrace_", leaders ? "top_" : "", counter->name, "_total", NULL);
	int column = table_find_column(table, counter->column);

	if ((leaders && !counter->for_leaders) || !table_has_values(table, column))
		return;
	put_family(name, counter->help, leaders ? " Only the largest rows." : "", out);
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);

		if (!cells[column].known)
			continue;
		fputs(name, out);
		put_keys(table, cells, out);
		put_value(cells[column].value, table_column(table, column)->unit, out);
	}
}

/* A wait is counted when it ends, so a lock that is stuck shows only here. */
static void put_waiting(const struct table *table, FILE *out)
{
	put_single("samptrace_locks_waiting", "Lock waits in progress.", table->rows->len,
		   UNIT_COUNT, out);
	put_single(
		"samptrace_locks_oldest_wait_seconds", "Age of the oldest lock wait in progress.",
		table->rows->len ? table_row(table, 0)[table_find_column(table, "wait_ns")].value :
				   0,
		UNIT_NS, out);
}

static void put_table(const struct table *table, FILE *out)
{
	if (table->role == ROLE_WAITING)
		put_waiting(table, out);
	if (table->role != ROLE_ROWS && table->role != ROLE_LEADERS)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
		if (!strcmp(counters[i].view, table->view))
			put_counter(table, &counters[i], out);
	}
}

static void put_gaps(const GPtrArray *tables, FILE *out)
{
	const struct table *const *each = (const void *)tables->pdata;
	const char *left_out = "samptrace_top_rows_left_out", *full = "samptrace_totals_full";

	put_family(left_out, "Names that have no samptrace_top_ series.", "", out);
	for (size_t i = 0; i < tables->len; i++) {
		if (each[i]->role == ROLE_LEADERS)
			put_labelled(left_out, "view", each[i]->view, (double)each[i]->left_out,
				     out);
	}
	put_family(full, "1 if new names go to (overflow) until the next reset.", "", out);
	for (size_t i = 0; i < tables->len; i++) {
		if (each[i]->role == ROLE_ROWS)
			put_labelled(full, "view", each[i]->view, each[i]->has_overflow, out);
	}
}

static void put_run(const struct run *run, FILE *out)
{
	const char *info = "samptrace_build_info", *rate = "samptrace_sampling_period";

	put_family(info, "The version of samptrace-ctl.", "", out);
	put_labelled(info, "version", SAMPTRACE_VERSION, 1, out);
	put_family(rate, "The largest N of 1 in N since the last reset.", "", out);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (run->probes[id].max_rate)
			put_labelled(rate, "probe", probe_names[id], run->probes[id].max_rate, out);
	}
	put_single("samptrace_armed_seconds_total", "Time with a probe armed.",
		   (double)run->duration, UNIT_NS, out);
	put_single("samptrace_missed_events_total", "Events that the module could not take.",
		   (double)run->missed, UNIT_COUNT, out);
	put_single("samptrace_dropped_records_total", "Records that found a relay buffer full.",
		   (double)run->dropped, UNIT_COUNT, out);
	put_single("samptrace_warnings",
		   "Warnings, whose text is in this file and on standard error.",
		   run->warnings ? run->warnings->len : 0, UNIT_COUNT, out);
	for (size_t i = 0; run->warnings && i < run->warnings->len; i++) {
		g_autofree char *text = text_printable(run->warnings->pdata[i]);

		fprintf(out, "# warning: %s\n", text);
	}
}

static void write_prometheus(const struct document *document, FILE *out)
{
	put_run(&document->run, out);
	put_gaps(document->tables, out);
	for (size_t i = 0; i < document->tables->len; i++)
		put_table(document->tables->pdata[i], out);
}

const struct format prometheus_format = { "prometheus", false, write_prometheus, FORM_COUNTERS };

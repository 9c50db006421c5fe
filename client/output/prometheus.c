// SPDX-License-Identifier: GPL-2.0
/*
 * Prometheus's text format. Each view has counters by kind, which hold every
 * event, and samptrace_top_ and samptrace_cgroup_ ones for its largest rows. There is no row
 * for "the others": it would fall whenever a name rose out of it.
 */

#include "model/names.h"
#include "output/format.h"
#include "samptrace_version.h"
#include "util/clock.h"
#include "util/text.h"

/* A backslash becomes \x5c, or two names could make one label, which fails the whole file. */
static void put_label(const char *name, const char *value, FILE *out)
{
	g_auto(GStrv) parts = g_strsplit(value ?: "", "\\", -1);
	g_autofree char *plain = g_strjoinv("\\x5c", parts), *printable = text_printable(plain);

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

/* "_by_cause", or "". */
static char *suffix_of(const struct table *table)
{
	size_t last = 0;

	while (table_column(table, last + 1)->is_key)
		last++;
	return table->role == ROLE_LEADERS_BY_KIND ?
		       g_strconcat("_by_", table_column(table, last)->name, NULL) :
		       g_strdup("");
}

static void put_counter(const struct table *table, const struct counter *counter, FILE *out)
{
	bool leaders = table->role != ROLE_ROWS;
	g_autofree char *suffix = suffix_of(table);
	g_autofree char *name = g_strconcat(table->role == ROLE_CGROUPS ? "samptrace_cgroup_" :
					    leaders			? "samptrace_top_" :
									  "samptrace_",
					    counter->name, suffix, "_total", NULL);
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

/* A wait is counted when it ends, so one that is stuck shows only here. */
static void put_waiting(const struct table *table, FILE *out)
{
	g_autofree char *count = g_strdup_printf("samptrace_%s_waiting", table->view);
	g_autofree char *age = g_strdup_printf("samptrace_%s_oldest_wait_seconds", table->view);
	g_autofree char *count_help = g_strdup_printf("%ss in progress.", table->subject);
	g_autofree char *age_help =
		g_strdup_printf("Age of the oldest %s in progress.", table->subject);
	int column = table_find_column(table, "wait_ns");

	*count_help = g_ascii_toupper(*count_help);
	put_single(count, count_help, table->rows->len, UNIT_COUNT, out);
	put_single(age, age_help, table->rows->len ? table_row(table, 0)[column].value : 0, UNIT_NS,
		   out);
}

static void put_table(const struct table *table, FILE *out)
{
	if (table->role == ROLE_WAITING && table->subject)
		put_waiting(table, out);
	if (!table_has_counters(table))
		return;
	for (const struct counter *counter = table->counters; counter->column; counter++)
		put_counter(table, counter, out);
}

static void put_gaps(const GPtrArray *tables, FILE *out)
{
	const struct table *const *each = (const void *)tables->pdata;
	const char *left_out = "samptrace_top_rows_left_out", *full = "samptrace_totals_full";
	const char *cgroups = "samptrace_cgroups_left_out";

	put_family(left_out, "Names that have no samptrace_top_ series.", "", out);
	for (size_t i = 0; i < tables->len; i++) {
		if (each[i]->role == ROLE_LEADERS || each[i]->role == ROLE_LEADERS_BY_KIND) {
			g_autofree char *suffix = suffix_of(each[i]),
					*view = g_strconcat(each[i]->view, suffix, NULL);

			put_labelled(left_out, "view", view, (double)each[i]->left_out, out);
		}
	}
	put_family(cgroups, "Cgroups that have no samptrace_cgroup_ series.", "", out);
	for (size_t i = 0; i < tables->len; i++) {
		if (each[i]->role == ROLE_CGROUPS)
			put_labelled(cgroups, "view", each[i]->view, (double)each[i]->left_out,
				     out);
	}
	put_family(full, "1 if new names go to (overflow) until the next reset.", "", out);
	for (size_t i = 0; i < tables->len; i++) {
		if (each[i]->role == ROLE_ROWS)
			put_labelled(full, "view", each[i]->view, each[i]->has_overflow, out);
	}
}

/* A container's name can be had only while it exists, so it is no label of the counters. */
static void put_cgroup_names(const GPtrArray *tables, FILE *out)
{
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
	const char *info = "samptrace_cgroup_info";

	for (size_t i = 0; i < tables->len; i++) {
		const struct table *table = tables->pdata[i];
		int column = table_find_column(table, "cgroup_name");

		for (size_t row = 0; table->role == ROLE_CGROUPS && row < table->rows->len; row++) {
			const struct cell *cells = table_row(table, row);

			if (!g_hash_table_add(done, GUINT_TO_POINTER(cells[0].id)))
				continue;
			if (g_hash_table_size(done) == 1)
				put_family(
					info,
					"A cgroup's container or systemd unit, or else its path.",
					"", out);
			fprintf(out, "%s{", info);
			put_label("cgroup", string_get(cells[0].id), out);
			fputc(',', out);
			put_label("name", string_get(cells[column].id ?: cells[0].id), out);
			fputs("} 1\n", out);
		}
	}
}

static void put_waits_only(const struct run *run, FILE *out)
{
	const char *name = "samptrace_waits_only";
	g_autofree char *note = run_note(run), *text = NULL;

	if (!note)
		return;
	put_family(name, "1 for a probe that has waits but no acquisitions on this kernel.", "",
		   out);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (run->waits_only & BIT(id))
			put_labelled(name, "probe", probe_names[id], 1, out);
	}
	text = text_printable(note);
	fprintf(out, "# note: %s\n", text);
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
	put_waits_only(run, out);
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
	put_cgroup_names(document->tables, out);
	for (size_t i = 0; i < document->tables->len; i++)
		put_table(document->tables->pdata[i], out);
}

const struct format prometheus_format = { "prometheus", false, write_prometheus, FORM_COUNTERS };

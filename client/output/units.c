// SPDX-License-Identifier: GPL-2.0
#include "output/units.h"

#include <math.h>
#include <string.h>

#include "model/names.h"
#include "util/text.h"

/* Three figures, in the largest unit that leaves the number at 1 or more, near enough. */
static char *format_scaled(double value, double step, const char *const *units)
{
	bool whole = true;

	for (; fabs(value) >= 999.5 && units[1]; units++, whole = false)
		value /= step;
	return g_strdup_printf("%.*f%s",
			       whole || fabs(value) >= 99.95 ? 0 :
			       fabs(value) >= 9.995	     ? 1 :
							       2,
			       value, *units);
}

char *format_count(double count)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%.0f", count);
	for (ssize_t i = (ssize_t)text->len - 3; i > (count < 0); i -= 3)
		g_string_insert_c(text, i, ',');
	return g_string_free(text, FALSE);
}

char *format_ns(double ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };

	return ns ? format_scaled(ns, 1000, units) : g_strdup("0");
}

char *format_bytes(double bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };

	return bytes ? format_scaled(bytes, 1024, units) : g_strdup("0");
}

/* Rounding never turns "a little" into none, nor "nearly all" into all. */
static char *format_percent(const struct cell *cell)
{
	double value = cell->value, margin = MAX(cell->high - value, value - cell->low);
	bool near_none = value < 0.05 && cell->high > 0;
	bool near_all = value >= 99.95 && cell->low < 100 && cell->high <= 100;

	if (near_none && cell->high < 0.1)
		return g_strdup("<0.1");
	if (near_all && cell->low > 99.9)
		return g_strdup(">99.9");
	if (margin == 0)
		return g_strdup_printf("%.1f", value);
	/* With few samples the interval is lopsided, and a margin would reach past 0 or 100. */
	if (near_all || (cell->high <= 100 && value + margin > 100))
		return g_strdup_printf("%.1f..%.*f", cell->low, cell->high < 99.95, cell->high);
	if (near_none || margin > value || (margin > 1 && margin > value / 2))
		return g_strdup_printf("%.1f..%.*f", cell->low, cell->high < 9.95, cell->high);
	return g_strdup_printf("%.1f±%.1f", value, MAX(margin, 0.1));
}

char *format_cell(const struct cell *cell, enum unit unit)
{
	static const char *const multiples[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	bool rough = cell->low != cell->high;
	g_autofree char *text = NULL;

	if (!cell->known)
		return g_strdup("-");
	switch (unit) {
	case UNIT_TEXT:
		return text_printable(string_get(cell->id));
	case UNIT_PERCENT:
		return format_percent(cell);
	case UNIT_TIME:
		return g_strdup_printf("%.3f s", cell->value / 1e9);
	case UNIT_COUNT:
		text = rough ? format_scaled(cell->value, 1000, multiples) :
			       format_count(cell->value);
		break;
	case UNIT_REAL:
		text = fabs(cell->value) < 99.5 ? g_strdup_printf("%.2g", cell->value) :
						  format_scaled(cell->value, 1000, multiples);
		break;
	case UNIT_RATIO:
		return g_strdup_printf(cell->value < 0.1    ? "%.2gx" :
				       cell->value < 99.995 ? "%.2fx" :
							      "%.0fx",
				       cell->value);
	case UNIT_FLAG:
		return g_strdup(cell->value ? "yes" : "no");
	case UNIT_BYTES:
		text = format_bytes(cell->value);
		break;
	case UNIT_NS:
		text = format_ns(cell->value);
		break;
	default:
		return g_strdup_printf("%.0f", cell->value);
	}
	return g_strconcat(rough ? "~" : "", text, NULL);
}

static void append_slice(GString *line, const struct run *run)
{
	g_autofree char *whole = format_ns((double)run->slice.whole_duration);

	g_string_append_printf(line, " of %s (%.3f s to %.3f s%s)", whole,
			       (double)run->slice.from / 1e9, (double)run->slice.to / 1e9,
			       run->slice.of_several ? " of each" : "");
}

static void append_losses(GString *line, const struct run *run)
{
	g_autofree char *lost = format_count((double)run_lost(run));

	if (run_lost(run) || !run_lacks_anything(run))
		g_string_append_printf(line, ", %s lost", run_lost(run) ? lost : "nothing");
	if (run->cut_short)
		g_string_append(line, ", cut short");
	if (run->unseen)
		g_string_append(line, ", some events not seen");
	if (run->stacks_shed)
		g_string_append(line, ", some stacks lost");
}

char *format_run(const struct run *run)
{
	g_autofree char *duration = format_ns((double)run->duration);
	GString *line = g_string_new(run->duration ? duration : "0 s");
	uint32_t low = UINT32_MAX, high = 0;

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (run->probes[id].max_rate)
			low = MIN(low, run->probes[id].min_rate);
		high = MAX(high, run->probes[id].max_rate);
	}
	if (run->slice.is_set)
		append_slice(line, run);
	g_string_append_printf(line, ", %u CPU%s, ", run->cpus, run->cpus == 1 ? "" : "s");
	if (!high)
		g_string_append(line, "not armed");
	else
		g_string_append_printf(line, "1 in %u", low);
	if (high > low)
		g_string_append_printf(line, " to 1 in %u", high);
	append_losses(line, run);
	return g_string_free(line, FALSE);
}

char *format_run_and_scope(const struct run *run)
{
	g_autofree char *summary = format_run(run), *scope = text_printable(run->scope ?: "");
	g_autofree char *trigger = text_printable(run->trigger ?: "");

	return g_strconcat(summary, *scope ? "; " : "", scope, *trigger ? "; saved on " : "",
			   trigger, NULL);
}

/* A time that is known only to the second gets no fraction. */
static char *format_time(int64_t ns, bool is_local, const char *pattern, int digits)
{
	g_autoptr(GDateTime) time = (is_local ? g_date_time_new_from_unix_local :
						g_date_time_new_from_unix_utc)(ns / 1000000000);
	g_autofree char *seconds = g_date_time_format(time, pattern);
	g_autofree char *zone = g_date_time_format(time, is_local ? " %z" : "Z");
	g_autofree char *fraction = g_strdup_printf(".%09d", (int)(ns % 1000000000));

	return g_strdup_printf("%s%.*s%s", seconds, digits ? digits + 1 : 0, fraction, zone);
}

char *format_timestamp(const struct run *run, int64_t ns)
{
	if (!ns || run->has_gaps)
		return NULL;
	return format_time(ns, false, "%Y-%m-%dT%H:%M:%S", run->started_ns ? 6 : 0);
}

char *format_period(const struct run *run)
{
	int64_t start = run_start_time(run), end = run_end_time(run);
	g_autofree char *from = NULL, *to = NULL;
	int digits = run->started_ns ? 3 : 0;

	if (!start || !end || run->has_gaps)
		return NULL;
	from = format_time(start, true, "%Y-%m-%d %H:%M:%S", digits);
	to = format_time(end, true, "%Y-%m-%d %H:%M:%S", digits);
	return g_strdup_printf("From %s%s to %s", digits ? "" : "about ", from, to);
}

char *format_plain(double value, enum unit unit)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (unit == UNIT_REAL || unit == UNIT_RATIO || unit == UNIT_PERCENT)
		return g_strdup(g_ascii_formatd(text, sizeof(text),
						unit == UNIT_PERCENT ? "%.9g" : "%.15g", value));
	return g_strdup_printf("%.0f", round(value) + 0.0);
}

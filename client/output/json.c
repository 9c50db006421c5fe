// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <math.h>

#include "model/names.h"
#include "output/format.h"
#include "output/units.h"
#include "util/text.h"

#define SCHEMA 1

static json_object *new_text(const char *text)
{
	g_autofree char *valid = text ? text_valid(text) : NULL;

	return valid ? json_object_new_string(valid) : NULL;
}

static json_object *new_stack(uint32_t stack)
{
	json_object *array = json_object_new_array();
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, new_text(string_get(frame_label(frames[i]))));
	return array;
}

static json_object *new_number(double value, enum unit unit)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (unit == UNIT_FLAG)
		return json_object_new_boolean(value != 0);
	if (unit == UNIT_REAL || unit == UNIT_RATIO)
		return json_object_new_double_s(
			value, g_ascii_formatd(text, sizeof(text), "%.15g", value));
	if (unit != UNIT_PERCENT && fabs(value) < 0x1p63)
		return json_object_new_int64(llround(value));
	return json_object_new_double_s(value, g_ascii_formatd(text, sizeof(text), "%.9g", value));
}

static json_object *new_value(const struct cell *cell, enum unit unit)
{
	if (!cell->known)
		return NULL;
	if (cell->is_number)
		return json_object_new_double_s(0, string_get(cell->id));
	if (unit == UNIT_TEXT)
		return new_text(string_get(cell->id));
	return unit == UNIT_STACK ? new_stack(cell->id) : new_number(cell->value, unit);
}

static void add_bound(json_object *row, const struct column *column, const char *suffix,
		      const struct cell *cell, double bound)
{
	g_autofree char *name = g_strconcat(column->name, suffix, NULL);

	json_object_object_add(row, name, cell->known ? new_number(bound, column->unit) : NULL);
}

static json_object *new_row(const struct table *table, const struct cell *cells)
{
	json_object *row = json_object_new_object();

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		json_object_object_add(row, column->name, new_value(&cells[i], column->unit));
		if (column->is_estimate) {
			add_bound(row, column, "_low", &cells[i], cells[i].low);
			add_bound(row, column, "_high", &cells[i], cells[i].high);
		}
	}
	return row;
}

/* @next is the first of the nested rows that has not been written. */
static json_object *new_row_with_nested(const struct table *table, size_t number, size_t *next)
{
	json_object *row = new_row(table, table_row(table, number)), *array;
	const struct table *nested = table->nested;

	if (!nested)
		return row;
	array = json_object_new_array();
	for (; *next < nested->rows->len && table_row(nested, *next)->value == (double)number;
	     ++*next) {
		json_object *inner = new_row(nested, table_row(nested, *next));

		json_object_object_del(inner, table_column(nested, 0)->name);
		json_object_array_add(array, inner);
	}
	json_object_object_add(row, nested->name, array);
	return row;
}

static json_object *new_rates(const struct run *run)
{
	json_object *rates = json_object_new_object();

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		json_object *range;

		if (!run->probes[id].max_rate)
			continue;
		range = json_object_new_object();
		json_object_object_add(range, "min",
				       json_object_new_uint64(run->probes[id].min_rate));
		json_object_object_add(range, "max",
				       json_object_new_uint64(run->probes[id].max_rate));
		if (run->waits_only & BIT(id))
			json_object_object_add(range, "waits_only", json_object_new_boolean(true));
		json_object_object_add(rates, probe_names[id], range);
	}
	return rates;
}

static json_object *new_losses(const struct run *run)
{
	json_object *records = json_object_new_object();

	json_object_object_add(records, "produced", json_object_new_uint64(run->produced));
	json_object_object_add(records, "read", json_object_new_uint64(run->records));
	json_object_object_add(records, "dropped", json_object_new_uint64(run->dropped));
	json_object_object_add(records, "missed", json_object_new_uint64(run->missed));
	return records;
}

static json_object *new_slice(const struct run_slice *slice)
{
	json_object *object = json_object_new_object();

	json_object_object_add(object, "from_ns", json_object_new_uint64(slice->from));
	json_object_object_add(object, "to_ns", json_object_new_uint64(slice->to));
	json_object_object_add(object, "whole_duration_ns",
			       json_object_new_uint64(slice->whole_duration));
	return object;
}

static json_object *new_usage(const struct run *run)
{
	json_object *usage = json_object_new_object();

	json_object_object_add(usage, "cpu_time_ns", json_object_new_uint64(run->cpu_time));
	json_object_object_add(usage, "cpu_time_of",
			       new_text(run->cpu_time_is_commands ? "command" : "machine"));
	json_object_object_add(usage, "tasks_started", json_object_new_uint64(run->tasks_started));
	json_object_object_add(usage, "tasks_started_of", new_text("machine"));
	return usage;
}

static json_object *new_warnings(const struct run *run)
{
	json_object *warnings = json_object_new_array();

	for (size_t i = 0; run->warnings && i < run->warnings->len; i++)
		json_object_array_add(warnings, new_text(run->warnings->pdata[i]));
	return warnings;
}

/* Writes @value and drops it. */
static void put(FILE *out, const char *before, json_object *value)
{
	fprintf(out, "%s%s", before,
		json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED |
							      JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(value);
}

static bool continues(const GPtrArray *tables, size_t index)
{
	const struct table *const *each = (const void *)tables->pdata;

	return index && index < tables->len &&
	       g_str_equal(each[index]->name, each[index - 1]->name);
}

static void put_times(const struct run *run, FILE *out)
{
	g_autofree char *start = format_timestamp(run, run_start_time(run));
	g_autofree char *end = format_timestamp(run, run_end_time(run));

	put(out, ",\n  \"duration_ns\": ", json_object_new_uint64(run->duration));
	if (run->slice.is_set)
		put(out, ",\n  \"slice\": ", new_slice(&run->slice));
	if (start && end) {
		put(out, ",\n  \"start_time\": ", new_text(start));
		put(out, ",\n  \"end_time\": ", new_text(end));
	}
}

static void put_if_true(const char *name, bool value, FILE *out)
{
	if (value)
		fprintf(out, ",\n  \"%s\": true", name);
}

static void put_run(const struct run *run, FILE *out)
{
	g_autofree char *note = run_note(run);

	put_times(run, out);
	put(out, ",\n  \"lost\": ", json_object_new_uint64(run_lost(run)));
	put_if_true("unseen", run->unseen, out);
	put_if_true("cut_short", run->cut_short, out);
	put_if_true("stacks_shed", run->stacks_shed, out);
	put_if_true("command_failed", run->command_failed, out);
	put(out, ",\n  \"warnings\": ", new_warnings(run));
	if (note)
		put(out, ",\n  \"note\": ", new_text(note));
	put(out, ",\n  \"host\": ", new_text(run->host));
	put(out, ",\n  \"kernel\": ", new_text(run->kernel));
	put(out, ",\n  \"architecture\": ", new_text(run->architecture));
	put(out,
	    ",\n  \"page_size\": ", run->page_size ? json_object_new_uint64(run->page_size) : NULL);
	put(out, ",\n  \"cpus\": ", json_object_new_uint64(run->cpus));
	put(out, ",\n  \"scope\": ", new_text(run->scope));
	if (run->trigger) {
		put(out, ",\n  \"trigger\": ", new_text(run->trigger));
		put(out, ",\n  \"trigger_ns\": ",
		    run->trigger_time ? json_object_new_uint64(run->trigger_time) : NULL);
	}
	put(out, ",\n  \"rates\": ", new_rates(run));
	put(out, ",\n  \"records\": ", new_losses(run));
	if (run->has_usage)
		put(out, ",\n  \"usage\": ", new_usage(run));
}

/* Row by row, one to a line, so that a large report is never in memory twice. */
static void write_json(const struct document *document, FILE *out)
{
	put(out, "{\n  \"schema\": ", json_object_new_int(SCHEMA));
	put_run(&document->run, out);
	for (size_t i = 0, written = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];
		size_t nested = 0;

		if (!continues(document->tables, i)) {
			put(out, ",\n  ", new_text(table->name));
			fputs(": [", out);
			written = 0;
		}
		for (size_t row = 0; row < table->rows->len; row++)
			put(out, written++ ? ",\n    " : "\n    ",
			    new_row_with_nested(table, row, &nested));
		if (!continues(document->tables, i + 1))
			fputs(written ? "\n  ]" : "]", out);
	}
	fputs("\n}\n", out);
}

const struct format json_format = { "json", false, write_json };

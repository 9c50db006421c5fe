// SPDX-License-Identifier: GPL-2.0
/* One page with its data, and with the style and the scripts of client/output/page/. */
#include <json.h>
#include <math.h>
#include <string.h>

#include "model/names.h"
#include "output/format.h"
#include "output/paths.h"
#include "output/units.h"
#include "samptrace_version.h"
#include "util/intern.h"
#include "util/text.h"

static const unsigned char style[] = {
#include "page.css.inc"
	0
};

static const unsigned char script[] = {
#include "page.js.inc"
	0
};

static const char *const unit_names[] = {
	[UNIT_TEXT] = "text",	[UNIT_STACK] = "stack",	    [UNIT_ID] = "id",
	[UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes",	    [UNIT_NS] = "ns",
	[UNIT_TIME] = "time",	[UNIT_PERCENT] = "percent", [UNIT_REAL] = "real",
	[UNIT_RATIO] = "ratio", [UNIT_FLAG] = "flag",
};

static const char *const role_names[] = {
	[ROLE_OTHER] = "other",
	[ROLE_ROWS] = "rows",
	[ROLE_STACKS] = "stacks",
	[ROLE_LEADERS] = "leaders",
	[ROLE_TIMELINE] = "timeline",
	[ROLE_HISTOGRAM] = "histogram",
	[ROLE_WAITING] = "waiting",
	[ROLE_WORST] = "worst",
	[ROLE_IDLE] = "idle",
	[ROLE_CHAIN] = "chain",
	[ROLE_ROWS_BY_TIME] = "rowsByTime",
	[ROLE_STACKS_BY_TIME] = "stacksByTime",
};

static json_object *new_text(const char *text)
{
	g_autofree char *printable = text ? text_printable(text) : NULL;

	return printable ? json_object_new_string(printable) : NULL;
}

static json_object *new_number(double value)
{
	g_autofree char *text = format_plain(value, UNIT_REAL);

	return isfinite(value) ? json_object_new_double_s(value, text) : NULL;
}

/* Writes @value and drops it. */
static void put(FILE *out, const char *before, json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs(before, out);
	for (; *text; text++) {
		if (*text == '<')
			fputs("\\u003c", out);
		else
			fputc(*text, out);
	}
	json_object_put(value);
}

/* Frames are listed once, at the end, and known by their places in that list. */
static json_object *new_frame(struct interner *known, uint32_t frame)
{
	return json_object_new_int64(intern(known, &frame, sizeof(frame), NULL)->number);
}

static json_object *new_frames(struct interner *known, const uint32_t *frames, size_t count)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, new_frame(known, frames[i]));
	return array;
}

/* [text, value] or, for an estimate, [text, value, low, high]. */
static json_object *new_amount(const struct cell *cell, enum unit unit)
{
	g_autofree char *text = format_cell(cell, unit);
	json_object *array = json_object_new_array();

	json_object_array_add(array, new_text(text));
	json_object_array_add(array, new_number(cell->value));
	if (cell->low != cell->high) {
		json_object_array_add(array, new_number(round(cell->low * 1000) / 1000));
		json_object_array_add(array, new_number(round(cell->high * 1000) / 1000));
	}
	return array;
}

/* There are many of these: the value alone, in brackets and to six figures if it is an estimate. */
static json_object *new_short_amount(const struct cell *cell)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	json_object *number, *array;

	if (!isfinite(cell->value) ||
	    (cell->low == cell->high && cell->value == round(cell->value)))
		return new_number(cell->value);
	number = json_object_new_double_s(cell->value,
					  g_ascii_formatd(text, sizeof(text), "%.6g", cell->value));
	if (cell->low == cell->high)
		return number;
	array = json_object_new_array();
	json_object_array_add(array, number);
	return array;
}

static json_object *new_cell(struct interner *known, const struct table *table, enum unit unit,
			     const struct cell *cell)
{
	const uint32_t *frames;
	size_t count;

	if (!cell->known)
		return NULL;
	if (unit == UNIT_TEXT)
		return new_text(string_get(cell->id));
	if (unit != UNIT_STACK)
		return table->is_flame ? new_short_amount(cell) : new_amount(cell, unit);
	frames = stack_get(cell->id, &count);
	return new_frames(known, frames, count);
}

static json_object *new_column(const struct column *column)
{
	json_object *object = json_object_new_object();

	json_object_object_add(object, "name", new_text(column->name));
	json_object_object_add(object, "title", new_text(column->title));
	json_object_object_add(object, "unit", new_text(unit_names[column->unit]));
	json_object_object_add(object, "hidden", json_object_new_boolean(column->hidden));
	json_object_object_add(object, "isKey", json_object_new_boolean(column->is_key));
	json_object_object_add(object, "addsUp", json_object_new_boolean(column->adds_up));
	if (column->is_level)
		json_object_object_add(object, "isLevel", json_object_new_boolean(true));
	return object;
}

/* Outermost first: how many frames it shares with @before, and then the others. */
static json_object *new_path(struct interner *known, uint32_t path, uint32_t before)
{
	size_t depth, other_depth, shared = 0;
	const uint32_t *frames = stack_get(path, &depth), *other = stack_get(before, &other_depth);
	json_object *array = json_object_new_array();

	while (shared < MIN(depth, other_depth) &&
	       frames[depth - 1 - shared] == other[other_depth - 1 - shared])
		shared++;
	json_object_array_add(array, json_object_new_uint64(shared));
	for (size_t i = depth - shared; i--;)
		json_object_array_add(array, new_frame(known, frames[i]));
	return array;
}

/* A report's row ends with its path, by which it is found in ROLE_ROWS_BY_TIME. */
static bool rows_need_paths(const struct table *table)
{
	return (table->role == ROLE_ROWS || table->role == ROLE_IDLE) && table->counters &&
	       !table->interval;
}

static void put_rows(struct interner *known, const struct table *table, const bool *wanted,
		     FILE *out)
{
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (size_t number = 0; number < table->rows->len; number++) {
		const struct cell *cells = table_row(table, number);
		json_object *row = json_object_new_array();

		if (table->is_flame)
			json_object_array_add(
				row, new_path(known, cells->id,
					      number ? table_row(table, number - 1)->id : 0));
		for (size_t i = 0; i < table->columns->len; i++) {
			if (wanted[i])
				json_object_array_add(row, new_cell(known, table,
								    table_column(table, i)->unit,
								    &cells[i]));
		}
		if (rows_need_paths(table)) {
			row_path(table, cells, path);
			json_object_array_add(
				row, new_frames(known, (const void *)path->data, path->len));
		}
		put(out, number ? ",\n" : "\n", row);
	}
}

static void put_table(struct interner *known, const struct table *table, FILE *out)
{
	g_autofree bool *wanted = g_new(bool, table->columns->len);
	json_object *columns = json_object_new_array();

	for (size_t i = 0; i < table->columns->len; i++) {
		wanted[i] = (i || !table->is_flame) && table_has_values(table, i);
		if (wanted[i])
			json_object_array_add(columns, new_column(table_column(table, i)));
	}
	put(out, "\n{\"role\":", new_text(role_names[table->role]));
	put(out, ",\"view\":", new_text(table->view));
	put(out, ",\"viewTitle\":", new_text(table->view_title));
	put(out, ",\"heading\":", new_text(table->heading));
	put(out, ",\"footnote\":", new_text(table->footnote));
	put(out, ",\"measure\":", table->measure ? new_column(table->measure) : NULL);
	put(out, ",\"isMain\":", json_object_new_boolean(table->is_main));
	put(out, ",\"interval\":", json_object_new_uint64(table->interval));
	put(out, ",\"leftOut\":", json_object_new_uint64(table->left_out));
	if (table->lacks_own)
		put(out, ",\"lacksOwn\":", json_object_new_boolean(true));
	if (table->is_flame) {
		put(out, ",\"merged\":", json_object_new_uint64(table->merged));
		put(out, ",\"pathKeys\":", new_text(table->path_keys));
	}
	put(out, ",\"columns\":", columns);
	fputs(",\"rows\":[", out);
	put_rows(known, table, wanted, out);
	fputs("]}", out);
}

static void put_bounded(struct interner *known, const struct table *table, FILE *out)
{
	struct table *merged = NULL;

	if (table->role == ROLE_STACKS && !table->is_flame) {
		struct flame *flame = flame_new(table);

		for (size_t row = 0; row < table->rows->len; row++)
			flame_add(flame, table_row(table, row));
		merged = flame_finish(flame);
	}
	put_table(known, merged ?: table, out);
	g_clear_pointer(&merged, table_free);
}

/* [function, kind, source line] */
static void put_frames(const struct interner *known, FILE *out)
{
	for (size_t i = 0; i < interner_size(known); i++) {
		uint32_t id = *(const uint32_t *)interner_at(known, i)->key;
		const struct frame *frame = frame_get(id);
		g_autofree char *name = frame_name(id);
		g_autofree char *line =
			frame->file ?
				g_strdup_printf("%s:%u", string_get(frame->file), frame->line) :
				NULL;
		const char *kind = frame->flags & FRAME_KERNEL ? "kernel" : "user";

		put(out, i ? ",\n[" : "\n[", new_text(name));
		put(out, ",", new_text(frame->flags & FRAME_MARKER ? "key" : kind));
		put(out, ",", new_text(line));
		fputc(']', out);
	}
}

static json_object *new_lines(char *const *lines, size_t count)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, new_text(lines[i]));
	return array;
}

static void put_run(const struct document *document, FILE *out)
{
	const struct run *run = &document->run;
	g_auto(GStrv) heading = g_strsplit(document->heading ?: "", "\n", -1);
	g_autofree char *summary = format_run(run), *note = run_note(run);

	put(out, "{\"version\":", new_text(SAMPTRACE_VERSION));
	put(out, ",\"summary\":", new_text(summary));
	put(out, ",\"heading\":", new_lines(heading, g_strv_length(heading)));
	put(out, ",\"host\":", new_text(run->host));
	put(out, ",\"kernel\":", new_text(run->kernel));
	put(out, ",\"scope\":", new_text(run->scope));
	if (run->trigger)
		put(out, ",\"trigger\":", new_text(run->trigger));
	put(out, ",\"started\":", json_object_new_int64(run->started));
	put(out, ",\"lost\":", json_object_new_uint64(run_lost(run)));
	put(out, ",\"isDiff\":", json_object_new_boolean(document->is_diff));
	put(out, ",\"isRate\":", json_object_new_boolean(document->diff_seconds > 0));
	if (note)
		put(out, ",\"note\":", new_text(note));
	put(out, ",\"warnings\":",
	    run->warnings ? new_lines((char **)run->warnings->pdata, run->warnings->len) :
			    json_object_new_array());
}

/* The document as the script reads it. It has no "<", so that nothing in it can end the element that holds it. */
static void page_data_write(const struct document *document, FILE *out)
{
	struct interner frames = { 0 };

	put_run(document, out);
	fputs(",\"tables\":[", out);
	for (size_t i = 0; i < document->tables->len; i++) {
		fputs(i ? "," : "", out);
		put_bounded(&frames, document->tables->pdata[i], out);
	}
	fputs("],\"frames\":[", out);
	put_frames(&frames, out);
	fputs("]}", out);
	interner_clear(&frames);
}

/* How a content security policy names one inline text. */
static char *hash_of(const unsigned char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* The policy has the browser refuse every request, and every script but this one. */
static void write_html(const struct document *document, FILE *out)
{
	g_autofree char *style_hash = hash_of(style), *script_hash = hash_of(script);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
		"<title>samptrace</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<noscript>This report needs JavaScript, but no network.</noscript>\n"
		"<script id=\"data\" type=\"application/json\">",
		style_hash, script_hash, (const char *)style);
	page_data_write(document, out);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", (const char *)script);
}

const struct format html_format = { "html", false, write_html, FORM_PAGE };

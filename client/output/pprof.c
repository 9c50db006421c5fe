// SPDX-License-Identifier: GPL-2.0
/* A sample for each row, and a sample type for each column that adds up. */
#include <math.h>
#include <zlib.h>

#include "model/names.h"
#include "output/paths.h"
#include "output/units.h"
#include "util/clock.h"
#include "util/intern.h"
#include "util/text.h"

/* What protoc-c makes of profile.proto. */
#include "profile.pb-c.c"

/* pprof's own label on the old side of -diff_base. It makes percentages relative to that side. */
#define BASE_LABEL "pprof::base"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define MEMORY_LEVEL 8
#define ONLY_MAPPING 1

/*
 * A profile is written as it is made. Protocol buffers that follow each other
 * read as one, so each part goes out as a profile of its own.
 */
struct profile {
	FILE *out;
	z_stream gzip;
	struct interner strings, functions, locations;
};

static void compress_out(struct profile *profile, uint8_t *data, size_t size, int flush)
{
	uint8_t buffer[16 << 10];

	profile->gzip.next_in = data;
	profile->gzip.avail_in = size;
	do {
		profile->gzip.next_out = buffer;
		profile->gzip.avail_out = sizeof(buffer);
		deflate(&profile->gzip, flush);
		fwrite(buffer, 1, sizeof(buffer) - profile->gzip.avail_out, profile->out);
	} while (!profile->gzip.avail_out);
}

static void profile_put(struct profile *profile, const Pprof__Profile *part)
{
	g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(part) + 1);

	compress_out(profile, packed, pprof__profile__pack(part, packed), Z_NO_FLUSH);
}

/* pprof looks for no binaries if a mapping says that it has all its names. */
static void put_mapping(struct profile *profile)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;

	mapping.id = ONLY_MAPPING;
	mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
	part.n_mapping = 1;
	part.mapping = &mappings;
	profile_put(profile, &part);
}

/* These give the number to refer to a thing by, and write it the first time. */
/* pprof prints its strings as they are. */
static int64_t profile_string(struct profile *profile, const char *text)
{
	g_autofree char *printable = text_printable(text ?: "");
	Pprof__Profile part = PPROF__PROFILE__INIT;
	bool added;
	int64_t number = intern(&profile->strings, printable, strlen(printable), &added)->number;

	part.n_string_table = 1;
	part.string_table = &printable;
	if (added)
		profile_put(profile, &part);
	return number;
}

/* Without a system name, pprof does not try to demangle the name and strip its brackets. */
static uint64_t function_of(struct profile *profile, uint32_t frame)
{
	g_autofree char *name = frame_name(frame);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	int64_t key[2];
	bool added;

	key[0] = function.name = profile_string(profile, name);
	key[1] = function.filename = profile_string(profile, string_get(frame_get(frame)->file));
	function.id = intern(&profile->functions, key, sizeof(key), &added)->number + 1;
	part.n_function = 1;
	part.function = &functions;
	if (added)
		profile_put(profile, &part);
	return function.id;
}

static uint64_t profile_location(struct profile *profile, uint32_t frame)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	bool added;

	location.id = intern(&profile->locations, &frame, sizeof(frame), &added)->number + 1;
	if (!added)
		return location.id;
	line.function_id = function_of(profile, frame);
	line.line = frame_get(frame)->line;
	location.mapping_id = ONLY_MAPPING;
	location.n_line = 1;
	location.line = &lines;
	part.n_location = 1;
	part.location = &locations;
	profile_put(profile, &part);
	return location.id;
}

/* A failure to write shows as an error of @out. */
static struct profile *profile_begin(FILE *out)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->out = out;
	if (deflateInit2(&profile->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	profile_string(profile, "");
	put_mapping(profile);
	return profile;
}

static void profile_end(struct profile *profile)
{
	compress_out(profile, NULL, 0, Z_FINISH);
	deflateEnd(&profile->gzip);
	interner_clear(&profile->strings);
	interner_clear(&profile->functions);
	interner_clear(&profile->locations);
	g_free(profile);
}

struct writer {
	const struct document *document;
	struct profile *profile;
	size_t types;
	int64_t *values; /* of the next sample, one for each type */
	GArray *frames, *labels;
};

G_GNUC_PRINTF(2, 3)
static void put_comment(struct writer *writer, const char *format, ...)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	g_autofree char *text = NULL;
	int64_t comment;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	comment = profile_string(writer->profile, text);
	part.n_comment = 1;
	part.comment = &comment;
	profile_put(writer->profile, &part);
}

static const char *unit_name(enum unit unit)
{
	if (unit == UNIT_NS)
		return "nanoseconds";
	return unit == UNIT_BYTES ? "bytes" : "count";
}

static void put_type(struct writer *writer, const struct column *column, bool is_default)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;

	type.type = profile_string(writer->profile, column->name);
	type.unit = profile_string(writer->profile, unit_name(column->unit));
	part.n_sample_type = 1;
	part.sample_type = &types;
	part.default_sample_type = is_default ? type.type : 0;
	profile_put(writer->profile, &part);
	writer->values = g_renew(int64_t, writer->values, writer->types + 1);
	writer->values[writer->types++] = 0;
}

static void add_label(struct writer *writer, const char *key, const char *text)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = profile_string(writer->profile, key);
	label.str = profile_string(writer->profile, text);
	if (label.str)
		g_array_append_val(writer->labels, label);
}

/* Ids are text too, since pprof drops a numeric label of 0 and scales the others. */
static void add_key_labels(struct writer *writer, const struct table *table,
			   const struct cell *cells)
{
	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);
		g_autofree char *number = NULL;

		if (!column->is_key || !cells[i].known || column->unit == UNIT_STACK)
			continue;
		if (column->unit != UNIT_TEXT)
			number = format_plain(cells[i].value, column->unit);
		add_label(writer, column->name, number ?: string_get(cells[i].id));
	}
}

/* Uses up the labels that were added. */
static void put_sample(struct writer *writer, const struct table *table, const struct cell *cells)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
	g_autofree Pprof__Label **labels = NULL;
	g_autofree uint64_t *locations = NULL;

	row_path(table, cells, writer->frames);
	sample.location_id = locations = g_new(uint64_t, writer->frames->len);
	for (size_t i = writer->frames->len; i-- > 0;)
		locations[sample.n_location_id++] = profile_location(
			writer->profile, g_array_index(writer->frames, uint32_t, i));
	add_key_labels(writer, table, cells);
	sample.label = labels = g_new(Pprof__Label *, writer->labels->len);
	for (; sample.n_label < writer->labels->len; sample.n_label++)
		labels[sample.n_label] =
			&g_array_index(writer->labels, Pprof__Label, sample.n_label);
	sample.n_value = writer->types;
	sample.value = writer->values;
	part.n_sample = 1;
	part.sample = &samples;
	profile_put(writer->profile, &part);
	g_array_set_size(writer->labels, 0);
}

static int64_t whole(double value)
{
	return fabs(value) < 0x1p63 ? llround(value) : value > 0 ? INT64_MAX : -INT64_MAX;
}

static void note_estimate(GString *estimates, const struct column *column)
{
	g_string_append_printf(estimates, "%s%s", estimates->len ? ", " : "", column->name);
}

/* Where the table has the column that a heap profile calls @type, with values; or -1. */
static int find_heap_type(const struct table *table, const char *type)
{
	for (size_t i = 0; i < table->columns->len; i++) {
		if (!g_strcmp0(table_column(table, i)->heap_type, type) &&
		    table_has_values(table, i))
			return (int)i;
	}
	return -1;
}

/* Four of the columns again, by the names and in the order of Go's heap profiles. */
static void put_heap_types(struct writer *writer, const struct table *table, size_t *columns)
{
	static const char *const types[] = { "alloc_objects", "alloc_space", "inuse_objects",
					     "inuse_space" };

	for (size_t i = 0; i < G_N_ELEMENTS(types) && find_heap_type(table, "inuse_space") >= 0;
	     i++) {
		int index = find_heap_type(table, types[i]);
		struct column column = *table_column(table, index);

		column.name = types[i];
		columns[writer->types] = index;
		put_type(writer, &column, column.is_vital);
	}
}

static void put_view(struct writer *writer, const struct table *table, GString *estimates)
{
	g_autofree size_t *columns = g_new(size_t, 2 * table->columns->len);

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (!column->adds_up || !(column->is_vital || table_has_values(table, i)))
			continue;
		columns[writer->types] = i;
		put_type(writer, column, column->is_vital);
		if (table_has_estimates(table, i))
			note_estimate(estimates, column);
	}
	put_heap_types(writer, table, columns);
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);

		for (size_t i = 0; i < writer->types; i++)
			writer->values[i] =
				cells[columns[i]].known ? whole(cells[columns[i]].value) : 0;
		put_sample(writer, table, cells);
	}
}

/* Values are whole numbers. What rounding takes from a row goes to the next, so sums hold. */
static void put_side(struct writer *writer, const struct table *table, size_t type, bool is_old)
{
	int column = table_find_column(table, is_old ? "old" : "new");
	int verdict = table_find_column(table, "verdict");
	double scale = table->measure->is_level ? 1 : writer->document->diff_seconds ?: 1, owed = 0;

	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);
		double amount = MAX(round(cells[column].value * scale + owed), 0);

		owed += cells[column].value * scale - amount;
		if (!amount)
			continue;
		writer->values[type] = whole(is_old ? -amount : amount);
		if (is_old)
			add_label(writer, BASE_LABEL, "true");
		add_label(writer, "verdict", string_get(cells[verdict].id));
		put_sample(writer, table, cells);
	}
	writer->values[type] = 0;
}

static void put_diff(struct writer *writer, GString *estimates)
{
	const GPtrArray *tables = writer->document->tables;

	for (size_t i = 0; i < tables->len; i++) {
		const struct table *table = tables->pdata[i];

		put_type(writer, table->measure, !i);
		if (table_has_estimates(table, table_find_column(table, "difference")))
			note_estimate(estimates, table->measure);
	}
	for (size_t i = 0; i < tables->len; i++) {
		put_side(writer, tables->pdata[i], i, true);
		put_side(writer, tables->pdata[i], i, false);
	}
	if (writer->document->diff_seconds)
		put_comment(writer, "New minus old, each over %.3f s",
			    writer->document->diff_seconds);
	else
		put_comment(writer, "New minus old, each for one recording");
}

static void put_times(struct writer *writer)
{
	const struct document *document = writer->document;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	part.time_nanos = run_start_time(&document->run);
	part.duration_nanos = whole(document->is_diff ? document->diff_seconds * NS_PER_SECOND :
							(double)document->run.duration);
	profile_put(writer->profile, &part);
}

static void write_pprof(const struct document *document, FILE *out)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(Pprof__Label));
	struct writer writer = { document, profile_begin(out), .frames = frames, .labels = labels };
	g_autofree char *summary = format_run_and_scope(&document->run);
	g_autoptr(GString) estimates = g_string_new(NULL);
	const GPtrArray *warnings = document->run.warnings;

	put_times(&writer);
	put_comment(&writer, "samptrace: %s", summary);
	if (document->is_diff)
		put_diff(&writer, estimates);
	for (size_t i = 0; !document->is_diff && i < document->tables->len; i++) {
		if (has_paths(document->tables->pdata[i]) && !writer.types)
			put_view(&writer, document->tables->pdata[i], estimates);
	}
	/* pprof refuses a profile without a type. */
	if (!writer.types)
		put_type(&writer, &(struct column){ "samples", .unit = UNIT_COUNT }, true);
	if (estimates->len)
		put_comment(&writer, "Estimated from samples: %s", estimates->str);
	for (size_t i = 0; warnings && i < warnings->len; i++)
		put_comment(&writer, "Warning: %s", (const char *)warnings->pdata[i]);
	profile_end(writer.profile);
	g_free(writer.values);
}

const struct format pprof_format = { "pprof", false, write_pprof, FORM_PROFILE };
